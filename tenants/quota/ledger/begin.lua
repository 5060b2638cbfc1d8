-- Gives `meta`, first starting a new epoch (named ARGV[1]) if Redis has restarted or been emptied. Entries and counts
-- are kept: they agree with each other, and a recount corrects them.
if not meta.epoch then
  redis.call('DEL', prefix .. 'meta')
  redis.call('HSET', prefix .. 'meta', 'run', run, 'epoch', ARGV[1], 'stamp', ARGV[1], 'lost_at', tostring(now))
end
return redis.call('HGETALL', prefix .. 'meta')
