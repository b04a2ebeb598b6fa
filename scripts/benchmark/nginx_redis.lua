-- The least that nginx can do to serve from Redis: one bare GET on a pooled connection.
local redis = require("nginx.redis"):new()
assert(redis:connect("127.0.0.1", port))

local path = ngx.var.uri
local body = assert(redis:get(path))
if body == ngx.null then
    body = ngx.location.capture("/origin" .. path).body
    assert(redis:set(path, body))
end
redis:set_keepalive(0, 256)

ngx.header["Cache-Control"] = "public, max-age=3600"
ngx.header["Content-Length"] = #body
ngx.print(body)
