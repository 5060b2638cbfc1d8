-- Change the tree, carrying usage along. ARGV: the stamp that the writer read, then changed tenants, changed
-- namespaces, changed nodes and fields to set in `meta` (policy.py). An empty record removes.
if (meta.stamp or '') ~= ARGV[1] or not meta.epoch then return 0 end
local changed_tenants, changed_namespaces = cmsgpack.unpack(ARGV[2]), cmsgpack.unpack(ARGV[3])

local function figures(key)
  flush()
  local flat, found = redis.call('HGETALL', prefix .. key), {}
  for i = 1, #flat, 2 do found[flat[i]] = tonumber(flat[i + 1]) end
  return found
end

-- Add a subtree to its ancestors' counts (sign 1), or take it out (sign -1).
local function weigh(id, parent, guarantees, sign)
  if not parent then return end
  local used, idle, all = figures('used:' .. id), figures('idle:' .. id), {}
  for _, part in ipairs({used, idle, guarantees}) do
    for resource in pairs(part) do all[resource] = true end
  end
  for resource in pairs(all) do
    local load = (used[resource] or 0) + (idle[resource] or 0)
    shift(parent, resource, sign * (used[resource] or 0), sign * math.max(load, guarantees[resource] or 0))
  end
end

local function weigh_namespace(name, owner, sign)
  for resource, used in pairs(owner and figures('in:' .. name) or {}) do
    shift(owner.tenant, resource, sign * used, sign * used)
  end
end

-- Everything that changes is first cut loose and then hung back, so the order does not matter and no cycle can form.
for name in pairs(changed_namespaces) do weigh_namespace(name, fetch('namespaces', name), -1) end
for id in pairs(changed_tenants) do
  local old = tenant(id)
  if old then weigh(id, old.parent, old.guarantees, -1) end
  tenants[id] = {guarantees = {}}
end
for id, packed in pairs(changed_tenants) do
  put('tenants', id, packed)
  if packed == '' then
    flush()
    redis.call('DEL', prefix .. 'used:' .. id, prefix .. 'idle:' .. id)
  else
    tenants[id] = cmsgpack.unpack(packed)
    weigh(id, tenants[id].parent, tenants[id].guarantees, 1)
  end
end
for name, packed in pairs(changed_namespaces) do
  put('namespaces', name, packed)
  weigh_namespace(name, fetch('namespaces', name), 1)
end

for name, holder in pairs(cmsgpack.unpack(ARGV[4])) do put('nodes', name, holder) end
for field, value in pairs(cmsgpack.unpack(ARGV[5])) do put('meta', field, value) end
if next(changed_tenants) or next(changed_namespaces) then add('meta', 'changes', 1) end
flush()
return 1
