-- An adjustment changes a counter without a decision. It may be sent again, so a second key marks it as applied.
--   report  { cost, time, windowEnd }  charges a cost that was admitted at that time
--   refund  { unused, time, ... }      takes back that much of the charge which it describes, as Charge.java does
--
-- Each reader returns the report, the refund and the next position of the argument. If the adjustment has been applied
-- before, what is left is a report of nothing.

-- A report is sent until it is acknowledged, so its marker remembers the last one that was applied.
local function readReport(marker, position)
  local sequence, isLastPart, cost, time, windowEnd, after = unpack('>ddddd', ARGV[1], position)
  local applied = tonumber(call('GET', marker) or 0)
  local mark = isLastPart == 1 and format('%d', max(sequence, applied))
  return { cost = sequence > applied and cost or 0, time = time, windowEnd = windowEnd, mark = mark }, nil, after
end

-- A refund is repeated only if its reply is lost, and each has a marker of its own, so that is kept only briefly. It has
-- none while its slot is being moved.
local function readRefund(key, marker, position)
  local unused, receivedBy, reach, windowEnd, cost, time, heldUntil, used, extra, refunded, after =
    unpack('>dddddddddd', ARGV[1], position)
  if marker ~= key and not call('SET', marker, '', 'NX', 'PX', '5000') then
    return { cost = 0, time = now }, nil, after
  end
  return nil, { unused = unused, receivedBy = receivedBy, reach = reach, windowEnd = windowEnd, cost = cost, time = time,
    heldUntil = heldUntil, used = used, extra = extra, refunded = refunded }, after
end
