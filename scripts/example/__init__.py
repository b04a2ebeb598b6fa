"""A small site on PostgreSQL behind conf/likes.yaml."""
