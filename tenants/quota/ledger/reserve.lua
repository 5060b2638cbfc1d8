-- Check and reserve, in one step. ARGV[1] is a list of asks (gate.py); each gets `true` or the reason for refusing.
local LARGEST, MOST_CLAIMS = 2 ^ 52, 32

-- The least that is left on the way to the root. `rules.room` is the same sum, for showing to people.
-- A level marked `queued` leaves what is `queueable` to the cluster's scheduler.
local function room(id, resource, queueable)
  local least, idle = nil, 0
  while id do
    local level = tenant(id)
    local limit, guarantee = not (queueable and level.queued) and level.limits[resource], level.guarantees[resource]
    if limit or guarantee then
      local used = amount('used:' .. id, resource)
      local load = used + amount('idle:' .. id, resource)
      local left = limit and math.max(0, math.min(limit - used, math.max(0, limit - load) + idle))
      if left and (not least or left < least.left) then
        least = {left = left, limit = limit, used = used, level = id, name = level.name}
      end
      idle = idle + math.max(0, (guarantee or 0) - load)
    end
    id = level.parent
  end
  return least
end

local function is_compute_request(resource)
  return not (resource == 'pods' or resource:find('@') or resource:find('^limits%.') or resource:find('^count/'))
end

-- A tenant's mark `hold` says why it can start no paid work.
local function objection(ask, owner, before)
  local own, is_pod = tenant(owner.tenant), ask.kind == 'pods'
  if owner.closed and ask.size then return {why = 'closed'} end
  local refusal = ask.claims and trespass(ask.claims, owner)
  if refusal or not ask.size then return refusal end
  if own.hold and is_pod and not ask.unpaid then return {why = 'said', message = own.hold} end
  if ask.class and not (ask.claims and ask.claims.guest) and ask.class ~= meta.default_class and not own.classes[ask.class] then return {why = 'class'} end
  for _, resource in ipairs(ask.unstated) do
    local level = room(owner.tenant, resource)
    if level then return {why = 'unstated', resource = resource, name = level.name} end
  end
  local short = {}
  for resource, figure in pairs(ask.size) do
    local more = figure - (before[resource] or 0)
    if more > 2 ^ 32 and amount('in:' .. ask.namespace, resource) + more > LARGEST then
      return {why = 'huge', resource = resource}
    end
    local level = more > 0 and room(owner.tenant, resource, is_pod and is_compute_request(resource))
    if level and more > level.left then
      level.more, short[resource] = more, level
    end
  end
  if next(short) then return {why = 'full', short = short} end
end

local function addressed(refusal, owner)
  if not refusal then return true end
  refusal.tenant, refusal.tenant_name, refusal.url = owner.tenant, tenant(owner.tenant).name, meta.url
  return refusal
end

local function decide(ask)
  if not ask.namespace then return true end
  local owner = fetch('namespaces', ask.namespace)
  if not owner then return {why = 'unknown'} end
  if not (ask.size or ask.claims) then return {holders = select(2, lineage(owner.tenant))} end
  if not ask.size then return addressed(objection(ask, owner), owner) end
  if not meta['counted:' .. ask.kind] then
    -- With no count there is nothing to reserve against. That matters only where something limits the kind.
    for resource in pairs(ask.size) do
      if ask.kind == 'pods' or room(owner.tenant, resource) then
        return {why = 'recounting', problem = meta['problem:' .. ask.kind]}
      end
    end
    return true
  end

  local entry = fetch('entries:' .. ask.kind, ask.namespace .. '/' .. ask.name) or {}
  local before = counted(entry)
  local refusal = objection(ask, owner, before)
  if not ask.dry_run and (ask.observe or not refusal) then
    -- Endless repeats of one create share a claim, so that an entry stays small.
    local claims, uid = 0, ask.uid
    for _ in pairs(entry) do claims = claims + 1 end
    if claims >= MOST_CLAIMS and not entry[uid] then uid = 'repeats' end
    local claim = entry[uid] or {}
    claim.asked = counted({{seen = claim.asked, asked = ask.size}})
    claim.at, claim.base, entry[uid] = now, math.max(claim.base or 0, ask.base), claim
    store(ask.kind, ask.namespace, ask.name, entry, before)
  end
  return addressed(refusal, owner)
end

return answer_each(decide)
