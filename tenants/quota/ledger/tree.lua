-- Shared by the ledger's scripts. KEYS[1] is the cluster's prefix; layout.py lists the keys under it.
local prefix = KEYS[1]
local now = redis.call('TIME')
now = now[1] + now[2] / 1e6

local meta = {}
local fields = redis.call('HGETALL', prefix .. 'meta')
for i = 1, #fields, 2 do meta[fields[i]] = fields[i + 1] end
-- An older snapshot brings its own flags back, so they count only in the run of Redis that set them.
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
if meta.run ~= run then meta = {} end

local function fetch(key, field)
  local packed = redis.call('HGET', prefix .. key, field)
  return packed and cmsgpack.unpack(packed)
end

local function put(key, field, value)
  if value == '' then redis.call('HDEL', prefix .. key, field) else redis.call('HSET', prefix .. key, field, value) end
end

local tenants = {}
local function tenant(id)
  tenants[id] = tenants[id] or fetch('tenants', id)
  return tenants[id]
end

-- Sums are changed in memory and written by `flush`: a batch shares the upper levels, so most writes fall away.
local sums = {}
local function sum(key)
  sums[key] = sums[key] or {stored = {}, change = {}}
  return sums[key]
end

local function amount(key, resource)
  local known = sum(key)
  known.stored[resource] = known.stored[resource] or tonumber(redis.call('HGET', prefix .. key, resource)) or 0
  return known.stored[resource] + (known.change[resource] or 0)
end

-- Redis adds in 64 bits, so sums stay exact where Lua's numbers would not.
local function flush()
  for key, known in pairs(sums) do
    key = prefix .. key
    for resource, change in pairs(known.change) do
      if change ~= 0 and redis.call('HINCRBY', key, resource, string.format('%d', change)) == 0 then
        redis.call('HDEL', key, resource)
      end
    end
  end
  sums = {}
end

local function add(key, resource, change)
  if change == 0 then return end
  local changes = sum(key).change
  changes[resource] = (changes[resource] or 0) + change
  if math.abs(changes[resource]) > 2 ^ 50 then flush() end
end

-- From tenant `id` up to the root: usage changes by `change`, and load by `rise`. Load is kept as `used` + `idle`.
local function shift(id, resource, change, rise)
  while id do
    local level, absorbed = tenant(id), 0
    local guarantee = level.guarantees[resource]
    if guarantee then
      local load = amount('used:' .. id, resource) + amount('idle:' .. id, resource)
      absorbed = math.max(0, guarantee - load) - math.max(0, guarantee - load - rise)
    end
    add('used:' .. id, resource, change)
    if rise ~= change then add('idle:' .. id, resource, rise - change) end
    id, rise = level.parent, rise - absorbed
  end
end

-- An entry holds one claim for each UID, with the size last `seen` and the size `asked` for. It counts the largest.
local function counted(entry)
  local size = {}
  for _, claim in pairs(entry) do
    for _, part in ipairs({claim.seen or {}, claim.asked or {}}) do
      for resource, figure in pairs(part) do size[resource] = math.max(size[resource] or 0, figure) end
    end
  end
  return size
end

-- Store an entry that counted as `before`, and carry the difference up the tree.
local function store(kind, namespace, name, entry, before)
  local field, oldest = namespace .. '/' .. name, nil
  for _, claim in pairs(entry) do
    if claim.asked then oldest = math.min(oldest or claim.at, claim.at) end
  end
  put('entries:' .. kind, field, next(entry) and cmsgpack.pack(entry) or '')
  redis.call(next(entry) and 'SADD' or 'SREM', prefix .. 'objects:' .. namespace, kind .. '/' .. name)
  if oldest then redis.call('ZADD', prefix .. 'reserved:' .. kind, oldest, field)
  else redis.call('ZREM', prefix .. 'reserved:' .. kind, field) end

  local changes, owner = counted(entry), nil
  for resource, figure in pairs(before) do changes[resource] = (changes[resource] or 0) - figure end
  for resource, change in pairs(changes) do
    if change ~= 0 then
      owner = owner or fetch('namespaces', namespace) or {}
      add('in:' .. namespace, resource, change)
      shift(owner.tenant, resource, change, change)
    end
  end
  if owner then add('meta', 'changes', 1) end
end

-- For admission's scripts: ARGV[1] is a list of asks, and only those with the cluster's secret are decided.
local function answer_each(decide)
  local answers = {}
  for i, ask in ipairs(cmsgpack.unpack(ARGV[1])) do
    if not meta.secret then answers[i] = {why = 'recounting'}
    elseif ask.secret ~= meta.secret and ask.secret ~= meta.previous_secret then answers[i] = {why = 'stranger'}
    else answers[i] = decide(ask) end
  end
  flush()
  return cmsgpack.pack(answers)
end
