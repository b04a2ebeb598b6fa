# Two proxies and three Redis nodes in front of the Service `app`:
#   kubectl create secret generic levee --from-literal=admin-token=$(openssl rand -hex 16)
#   kubectl apply --kustomize conf/kubernetes

resources: [proxies.yaml, redis.yaml]

# Its name follows its content, so a change to the file replaces the pods one by one.
configMapGenerator:
  - name: levee
    files: [levee.yaml]

images:
  - name: levee
    newName: registry.example.com/levee    # where you have pushed the Dockerfile's image
