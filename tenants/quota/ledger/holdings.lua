-- Up to ARGV[2] of the objects in the namespace ARGV[1], with their sizes (reader.py).
local found = {}
for i, member in ipairs(redis.call('SRANDMEMBER', prefix .. 'objects:' .. ARGV[1], ARGV[2])) do
  local kind, name = string.match(member, '([^/]+)/(.*)')
  local entry, confirmed = fetch('entries:' .. kind, ARGV[1] .. '/' .. name), false
  for _, claim in pairs(entry) do confirmed = confirmed or claim.seen ~= nil end
  found[i] = {kind, name, counted(entry), confirmed}
end
return cmsgpack.pack(found)
