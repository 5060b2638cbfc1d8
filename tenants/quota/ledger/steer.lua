-- Which queue a namespace's new pods go to. The marks are from `tenants.sync.topics.schedulers`.
return answer_each(function(ask)
  local owner = fetch('namespaces', ask.namespace)
  if not owner then return {why = 'unknown'} end
  local own = tenant(owner.tenant)
  if own.no_queue and own.no_queue[ask.namespace] then return {why = 'no_queue'} end
  return {steering = meta.steering or '', parent = own.queue or ''}
end)
