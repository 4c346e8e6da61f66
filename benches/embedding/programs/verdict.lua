-- A rule as a customer would write it. src/payment.rs has its event.
local recent = {}

local function fraud(payment)
  local customer, score = payment.customer, payment.risk * 40
  if payment.amount > 999.99 then score = score + 20 elseif payment.amount > 499.99 then score = score + 7.5 end
  if customer.age_days < 7 then score = score + 15 end
  if customer.shipping and customer.shipping.country ~= customer.billing.country then score = score + 12.5 end
  if payment.method.kind == "Card" and not payment.method.three_ds then score = score + 10 end
  if payment.coupon then score = score + 2 end
  return score
end

local function gift_cards(payment)
  local total = 0
  for i = 1, #payment.items do
    if payment.items[i].category == "giftcard" then total = total + payment.items[i].price * payment.items[i].quantity end
  end
  return total
end

local function is_bot(payment)
  local agent = payment.headers["user-agent"]
  return not agent or agent:sub(1, 5) == "curl/" or agent:find("Headless", 1, true) ~= nil
    or payment.headers["x-forwarded-for"] ~= nil
end

local function velocity(payment)
  local minute, counter = payment.time_ms // 60000, recent[payment.customer.id]
  if not counter or counter.minute ~= minute then
    counter = { minute = minute, count = 0 }
    recent[payment.customer.id] = counter
  end
  counter.count = counter.count + 1
  return counter.count
end

function verdict(payment)
  local score, reasons = fraud(payment), {}
  local function add(points, reason)
    score = score + points
    reasons[#reasons + 1] = reason
  end
  if gift_cards(payment) > 300 then add(10, "giftcards") end
  if is_bot(payment) then add(25, "bot") end
  if is_blocked(payment.host) or payment.customer.email:lower():match("@throwaway%.example$") then
    add(30, "blocked:" .. payment.host)
  end
  if velocity(payment) > 5 then add(5, "velocity") end
  return { score = score, reasons = reasons, action = score > 80 and "deny" or score > 50 and "review" or "allow" }
end
