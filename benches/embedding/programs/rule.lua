-- The twin of rule.sl.
function rule(e)
  local score = 0
  local total = e.amount * e.qty
  if total > 100000 then score = score + 40 elseif total > 20000 then score = score + 15 end
  local country = e.country
  if country == "AA" or country == "XB" then
    score = score + 25
  elseif country == "ZZ" then
    score = score - 5
  end
  if e.age < 30 then score = score + 20 end
  if e.failed > 2 then score = score + e.failed * 7 end
  if e.qty > 10 and e.amount < 500 then score = score + 10 end
  if score < 0 then return 0 end
  if score > 100 then return 100 end
  return score
end
