// Preloaded into the origin of cache-tests, which has no setting for its address and would take every interface.
const { Server } = require('node:net')

const listen = Server.prototype.listen
Server.prototype.listen = function (port) {
  return listen.call(this, port, '127.0.0.1')
}
