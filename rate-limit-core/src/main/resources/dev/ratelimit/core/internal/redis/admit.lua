-- Decides a step, for any algorithm. The result is the cost to add, which a refund makes negative, and its time.
--
-- An acquire stands for several identical requests, and admits as many as all the counters of its command have room for.
-- Shadows stop nothing. So that this number is known before any is charged, all counters but the first are tested first.
local added, addedAt = 0, at
charges, usedBefore, extraBefore = 0, used, extra
if operation == 'a' or operation == 't' then
  local most, spare = admitted or requests, ceiling - level
  charges = spare < 0 and 0 or spare >= (most - 1) * cost and most or (spare - spare % cost) / cost + 1
  admitted = continues == 1 and (shadow == 1 and most or charges)
  added = operation == 'a' and charges * cost or 0
elseif operation == 'c' then
  charges, added = 1, cost
elseif report then
  added, addedAt = report.cost, report.time
elseif refund then
  added, addedAt = born and born <= refund.receivedBy and -refund.unused or 0, refund.time
end
