-- The extender's question: how loaded each node is, from 0 to 1. `tenants.schedulers.measured` writes the figures.
local UNMEASURED, GUESS_SECONDS = 0.5, 5

local function loads(ask)
  local placed, flat = {}, redis.call('HGETALL', prefix .. 'measured:placed')
  for i = 1, #flat, 2 do
    local pod = cmsgpack.unpack(flat[i + 1])
    if pod.ends < now then put('measured:placed', flat[i], '')
    elseif flat[i] ~= ask.uid then
      local sum = placed[pod.node] or {cpu = 0, memory = 0}
      placed[pod.node] = {cpu = sum.cpu + pod.size.cpu, memory = sum.memory + pod.size.memory}
    end
  end
  local found, quietest = {}, nil
  for i, name in ipairs(ask.nodes) do
    local node, load = fetch('measured:nodes', name), 0
    for _, resource in ipairs(node and {'cpu', 'memory'} or {}) do
      local used = node.used[resource] + (placed[name] and placed[name][resource] or 0)
      load = math.max(load, math.min(1, used / math.max(1, node.capacity[resource])))
    end
    found[i] = node and load or UNMEASURED
    if node and not (quietest and found[quietest] <= load) then quietest = i end
  end
  -- A burst is placed before the observer sees any of it. Until it says where the pod went, assume the quietest.
  if quietest then
    put('measured:placed', ask.uid, cmsgpack.pack({node = ask.nodes[quietest], size = ask.size, ends = now + GUESS_SECONDS}))
    redis.call('EXPIRE', prefix .. 'measured:placed', 120)
  end
  return found
end

local answers = {}
for i, ask in ipairs(cmsgpack.unpack(ARGV[1])) do
  answers[i] = ask.secret == meta.extender and {loads = loads(ask)} or {why = 'stranger'}
end
return cmsgpack.pack(answers)
