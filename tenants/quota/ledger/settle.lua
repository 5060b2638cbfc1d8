-- What the observer saw. ARGV: its epoch, a kind, a list of sightings (counter.py), fields to set in `meta`, and
-- its turn's token, so that an observer that was paused cannot write over the one that took its place.
if meta.epoch ~= ARGV[1] or (ARGV[5] ~= '' and redis.call('GET', prefix .. 'observer') ~= ARGV[5]) then return 0 end
local kind = ARGV[2]

for _, sighting in ipairs(cmsgpack.unpack(ARGV[3])) do
  local entry = fetch('entries:' .. kind, sighting.namespace .. '/' .. sighting.name) or {}
  local before, uid = counted(entry), sighting.uid
  local claim = uid and entry[uid]
  if sighting.asked_before then
    -- A direct read, made long after. Once the entry has caught up with it, older reservations did not happen.
    if not uid or (claim and claim.seen and claim.version >= sighting.version) then
      for other, old in pairs(entry) do
        if old.asked and old.at <= sighting.asked_before then
          old.asked, old.base = nil, nil
          if not old.seen then entry[other] = nil end
        end
      end
    end
  elseif sighting.size then
    claim = claim or {}
    claim.seen, claim.version, entry[uid] = sighting.size, sighting.version, claim
    -- A write is made against one version. Any later version is that write, or has made it fail.
    if claim.asked and sighting.version > claim.base then claim.asked, claim.base = nil, nil end
  else
    entry[uid] = nil
  end
  store(kind, sighting.namespace, sighting.name, entry, before)
end

for field, value in pairs(cmsgpack.unpack(ARGV[4])) do put('meta', field, value) end
flush()
return 1
