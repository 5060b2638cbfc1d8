-- One moment's figures for the tenants in ARGV[1] and the namespaces in ARGV[2] (reader.py).
local levels, namespaces = {}, {}
for i, id in ipairs(cmsgpack.unpack(ARGV[1])) do
  levels[i] = {tenant(id), redis.call('HGETALL', prefix .. 'used:' .. id), redis.call('HGETALL', prefix .. 'idle:' .. id)}
end
for i, name in ipairs(cmsgpack.unpack(ARGV[2])) do namespaces[i] = redis.call('HGETALL', prefix .. 'in:' .. name) end
return cmsgpack.pack({meta, levels, namespaces})
