-- Which nodes a pod may use; part of reserve.lua. `claims` come from tenants/nodes/placement.py.

-- The tenant and its ancestors, as a set, and those of them marked `holder`, as a list.
local function lineage(id)
  local all, holders = {}, {}
  while id do
    all[id] = tenant(id)
    if all[id].holder then table.insert(holders, id) end
    id = all[id].parent
  end
  return all, holders
end

local function trespass(claims, owner)
  local mine, holders = lineage(owner.tenant)
  if claims.guest then
    if meta.scheduler then return {why = 'no guests'} end
    local invited = false
    for _, level in pairs(mine) do invited = invited or level.classes['tenure-guest'] end
    if not invited then return {why = 'class'} end
  end
  if claims.anyones and meta.dedicated then return {why = 'blanket'} end
  for _, id in ipairs(claims.holders or {}) do
    if not mine[id] then return {why = 'toleration'} end
  end
  local holder = claims.node and redis.call('HGET', prefix .. 'nodes', claims.node)
  if holder and not mine[holder] then return {why = 'node', node = claims.node} end
  if claims.confined == false then
    return {why = claims.node and 'pinned' or (claims.guest or holders[1]) and 'unsteered' or 'no nodes'}
  end
end
