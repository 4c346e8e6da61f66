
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
  const cause = report
    ? `\`${report.detail}\`${report.place ? ` on line ${report.place[3]}` : ''} was polymorphic`
    : flag ? 'a function that it calls was polymorphic' : 'the strategy clones every such site';
  return flag?.detail ? `${cause}; clones differ in ${flag.detail}` : cause;
}

/** What splitting and inlining decided for a site, and why. @type {(call: Call) => string[]} */
function decisionsOn(call) {
  const [original, refusal] = [originalOf(call.callee), refusalOf(call)];
  const decisions = [];
  if (refusal) decisions.push(`Not split: ${refusal}.`);
  if (original !== call.callee) {
    const isForced = happenedAt('split', call.place).some((it) => it.detail && it.target === original);
    const shares = happenedAt('share', call.place).some((it) => it.target === call.callee);
    const reason = isForced ? 'the language asked for it' : reasonToSplit(original);
    decisions.push(`${shares ? 'Shares a clone' : 'Split'}: ${reason}.`);
  }
  return [...decisions, ...inliningOf(call)];
}

/** Each compilation that meets a call decides for itself. @type {(call: {caller: number, callee: number?, place: Place?}) => string[]} */
function inliningOf(call) {
  const byReason = [...Map.groupBy(inliningsAt(call), (it) => it.reason).values()]
    .sort(([a], [b]) => Number(b.isInlined) - Number(a.isInlined));
  if (byReason.length === 0) {
    const hasCode = targets[call.caller].asm || stateOf(call.caller) === 'inlined';
    return [`Not inlined: ${hasCode ? 'no compilation has met this call' : 'the caller was never compiled'}.`];
  }
  const isShared = new Set(inliningsAt(call).map((it) => it.compiled)).size > 1;
  return byReason.map((all) => {
    const names = firstOf([...new Set(all.map((it) => targets[it.compiled].name))], 3).join(', ');
    const where = isShared || all[0].compiled !== call.caller ? ` in ${names}` : '';
    return `${all[0].isInlined ? 'Inlined' : 'Not inlined'}${where}: ${all[0].reason}.`;
  });
}
