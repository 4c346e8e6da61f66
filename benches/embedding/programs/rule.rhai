// The twin of rule.sl.
fn rule(e) {
  let score = 0;
  let total = e.amount * e.qty;
  if total > 100000 { score += 40; } else if total > 20000 { score += 15; }
  let country = e.country;
  if country == "AA" || country == "XB" {
    score += 25;
  } else if country == "ZZ" {
    score -= 5;
  }
  if e.age < 30 { score += 20; }
  if e.failed > 2 { score += e.failed * 7; }
  if e.qty > 10 && e.amount < 500 { score += 10; }
  if score < 0 { return 0; }
  if score > 100 { return 100; }
  score
}
