
// Why each site was split, refused or inlined.

/** Why the site was refused a clone, if that is the last word on it. @type {(call: Call) => string | undefined} */
const refusalOf = (call) =>
  targets[call.callee].cloneOf === null
    ? happenedAt('refuse', call.place).findLast((it) => it.target === call.callee)?.detail
    : undefined;

/** Why sites of this function get clones. @type {(original: number) => string} */
function reasonToSplit(original) {
  const flag = happenedTo('flag', original).at(-1);
  const report = happenedTo('report', original)[0];
  const operation = report && targets[original].operations.find((it) => `${it.place}` === `${report.place}` && it.name === report.detail);
  const cause = report
    ? `\`${operation?.excerpt ?? report.detail}\`${report.place ? ` at ${placeName(report.place)}` : ''} met several cases`
    : flag ? 'a function that it calls met several cases' : 'the strategy clones every such call';
  return flag?.detail ? `${cause}, and its callers differ in \`${flag.detail}\`` : cause;
}

/** What splitting and inlining decided for a site, and why. @type {(call: Call) => string[]} */
function decisionsOn(call) {
  if (call.isIndirect) return ['Not inlined: the call goes to many functions, or through a builtin.'];
  const [original, refusal] = [originalOf(call.callee), refusalOf(call)];
  const decisions = [];
  if (refusal) decisions.push(`Has no clone: ${refusal}.`);
  if (original !== call.callee) {
    const isForced = happenedAt('split', call.place).some((it) => it.detail && it.target === original);
    const shares = happenedAt('share', call.place).some((it) => it.target === call.callee);
    const reason = isForced ? 'the language asked for it' : reasonToSplit(original);
    decisions.push(`${shares ? 'Shares' : 'Has'} a clone: ${reason}.`);
  }
  return [...decisions, ...inliningOf(call)];
}

/** Each compilation that meets a call decides for itself. @type {(call: Call) => string[]} */
function inliningOf(call) {
  const byReason = [...Map.groupBy(inliningsAt(call), (it) => it.reason).values()]
    .sort(([a], [b]) => Number(b.isInlined) - Number(a.isInlined));
  if (byReason.length === 0) {
    const hasCode = targets[call.caller].asm || inlinedTargets.has(call.caller);
    return [`Not inlined: ${hasCode ? 'no compilation has met this call' : 'the caller was never compiled'}.`];
  }
  const isShared = distinct(inliningsAt(call), (it) => it.compiled).length > 1;
  return byReason.map((all) => {
    const names = firstOf(distinct(all.map((it) => nameOf(it.compiled))), 3).join(', ');
    const where = isShared || all[0].compiled !== call.caller ? ` in ${names}` : '';
    return `${all[0].isInlined ? 'Inlined' : 'Not inlined'}${where}: ${all[0].reason}.`;
  });
}
