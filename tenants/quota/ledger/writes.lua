-- Count a write against each level that limits them. `writes:ID` holds how many there were in each recent second.
local second = math.floor(now)

-- Gives the seconds until the level may write again, or nil if it may now.
local function wait(key, limit)
  local flat, counts, total = redis.call('HGETALL', key), {}, 0
  for i = 1, #flat, 2 do
    local at = tonumber(flat[i])
    if at < second - 60 then redis.call('HDEL', key, flat[i])
    else counts[at], total = flat[i + 1], total + flat[i + 1] end
  end
  if total < limit then return nil end
  for at = second - 60, second do
    total = total - (counts[at] or 0)
    if total < limit then return at + 61 - second end
  end
  return 60
end

return answer_each(function(ask)
  local owner = fetch('namespaces', ask.namespace)
  local id, keys, refusal = owner and owner.tenant, {}, nil
  while id do
    local level = tenant(id)
    local limit = level.limits['writes-per-minute']
    if limit then
      keys[#keys + 1] = prefix .. 'writes:' .. id
      local seconds = wait(keys[#keys], limit)
      if seconds and not (refusal and refusal.seconds >= seconds) then
        refusal = {why = 'busy', seconds = seconds, limit = limit, name = level.name, tenant = owner.tenant, url = meta.url}
      end
    end
    id = level.parent
  end
  if refusal or ask.dry_run then return refusal or true end
  for _, key in ipairs(keys) do
    redis.call('HINCRBY', key, second, 1)
    redis.call('EXPIRE', key, 62)
  end
  return true
end)
