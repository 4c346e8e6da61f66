
// The likely causes of slowness, one finding for each.

/** @typedef {{target: number?, place: Place?}} Where */
/**
 * `share` is that of the time at its spots, and `weight` how much of the time it may cost.
 * @typedef {{kind: string, weight: number, share: number, title: string, items?: number[], why: string, advice: string, spots: Where[]}} Finding
 */

/** In a run with too few samples, a target that ran less than this cannot be why it is slow. */
const WARM = 1000;
/** Nor can anything that has less than this share of the time. */
const MIN_SHARE = 0.01;
/** A builtin, the collector or the compiler is worth a look from this share on. */
const LARGE_SHARE = 0.1;
/** A few deoptimizations are part of warming up. */
const MANY_DEOPTIMIZATIONS = 5;

/** @type {(where: Where) => number} */
const shareAt = ({ place }) => lineShares.get(lineKey(place)) ?? 0;

/** Each line once, the hottest first. @type {(spots: Where[]) => Where[]} */
const hottestOf = (spots) => distinct(spots, (it) => lineKey(it.place)).sort((a, b) => shareAt(b) - shareAt(a));

/** @type {(some: Sample[]) => Where[]} */
const spotsOfSamples = (some) =>
  ranked(some.filter((it) => it.own), (it) => lineKey(it.own?.place ?? null)).map((line) => /** @type {Stack} */ (line.samples[0].own));

/** @type {(spots: Where[], share: number) => boolean} */
const matters = (spots, share) =>
  (isSampled ? share >= MIN_SHARE : spots.some(({ target }) => target !== null && targets[target].heat >= WARM));

/** The one that has called the runtime. @type {(sample: Sample) => Operation | undefined} */
const operationOf = ({ leaf: { target, place } }) =>
  targets[target ?? -1]?.operations.find((it) => place && it.place?.[1] === place[1] && it.place[2] === place[2]);

/** Time that goes to something other than the program's own machine code. @type {() => Finding[]} */
function costlyActivities() {
  /** @type {(kind: string, some: Sample[], subject: string, why: string, advice: string) => Finding} */
  const finding = (kind, some, subject, why, advice) =>
    ({ kind, weight: shareOf(some), share: 0, title: `${subject} takes ${percent(shareOf(some))} of the time`, why, advice, spots: spotsOfSamples(some) });
  const outside = samples.filter((it) => it.activity === 'builtin' || it.activity === 'host');
  const named = ranked(outside, (it) => (it.leaf.role === 'program' ? '' : it.leaf.name)).map(({ key, samples }) => samples[0].activity === 'builtin'
    ? finding('builtin', samples, `The builtin \`${key}\``, 'That is the library’s own work, or its wait for input or output. Compiling the program does not shorten it.',
      'Call it less often or on less data, or keep its result.')
    : finding('host', samples, key ? `The host function \`${key}\`` : 'Calling the host’s methods', 'That time is spent in the application, outside the program.',
      'Call it less often, or profile the application.'));
  /** @type {(activity: string) => Sample[]} */
  const of = (activity) => byActivity.get(activity) ?? [];
  // A generic operation has a finding of its own.
  const helped = ranked(of('runtime').filter((it) => operationOf(it)?.cost !== 'megamorphic'), (it) => operationOf(it)?.excerpt);
  const interpreted = finding('interpreted', of('interpreted'), 'The interpreter',
    run.compilations ? 'Code is compiled only once it has run a few thousand times, and much of this had not yet, or had lost its machine code.' : 'Nothing was compiled: the compiler is off, or no code ran often enough.',
    run.compilations ? 'A longer run, or an engine that is kept between runs, spends less of its time there.' : 'Leave the tier at its default, and keep the engine between runs.');
  return [
    ...named,
    finding('collector', of('collector'), 'The garbage collector', `It ran ${counted(run.collections, 'time')}, mostly started by the lines below. Its work grows with what is still alive when it runs.`,
      'Make fewer objects and strings that live on, or use them again.'),
    finding('compiler', of('compiler'), 'Waiting for the compiler', `There were ${counted(run.compilations, 'compilation')}.`,
      'Load code once and keep it, and see the timeline for code that is lost and made again.'),
    ...(helped.some((it) => it.share >= LARGE_SHARE) ? helped : [{ key: null, samples: helped.flatMap((it) => it.samples) }]).map(({ key, samples }) =>
      finding('varied', samples, key ? `\`${key}\`` : 'Help from the runtime',
        `Machine code leaves ${key ? 'this' : 'some work'} to the runtime: joining strings, big integers, and keys that are not known in advance.`,
        'Do it less often, with fewer pieces, or with fixed names or consecutive integers as keys.')),
    ...(interpreted.weight >= 2.5 * LARGE_SHARE ? [interpreted] : []),
  ].filter((it) => it.weight >= LARGE_SHARE);
}

/** @typedef {Variety & Where & {operation: Operation}} Varied */

/** Joins each group to the first that has at least half of its functions or layouts. @type {(groups: Varied[][]) => Varied[][]} */
function joined(groups) {
  const sized = groups.map((group) => ({ group: [...group], items: new Set(group.flatMap((it) => it.items)) }));
  /** @type {typeof sized} */
  const causes = [];
  for (const next of sized.sort((a, b) => b.items.size - a.items.size)) {
    const same = causes.find(({ items }) => [...next.items].filter((it) => items.has(it)).length >= Math.max(2, next.items.size / 2));
    if (!same) causes.push(next);
    next.items.forEach((item) => same?.items.add(item));
    next.group.forEach((member) => same?.group.push(member));
  }
  return causes.map((it) => it.group);
}

/** Operations that meet mostly the same functions or layouts have one cause, wherever they are. @type {(all: Varied[]) => Varied[][]} */
function byCause(all) {
  return [...Map.groupBy(all, (it) => it.form)].flatMap(([form, some]) => {
    const isShared = form === 'function' || form === 'layout';
    const groups = [...Map.groupBy(some, (it) => `${isShared || form === 'class' ? '' : originalOf(it.target ?? 0)} ${it.items.toSorted()}`).values()];
    // A group that has grown may have come to overlap an earlier one.
    return isShared ? joined(joined(groups)) : groups;
  });
}

/** The layouts of objects whose keys are data say nothing. @type {(operation: Operation) => Variety?} */
function causeOf(operation) {
  const [variety, isGeneric] = [varietyOf(operation), operation.cost === 'megamorphic'];
  const hasFixedKey = operation.name.endsWith('"');
  const isData = variety?.form === 'layout' ? isGeneric || variety.items.some(isDictionary) : variety?.form === 'class';
  return (hasFixedKey || !isData ? variety : null) ?? (isGeneric ? { form: 'generic', items: [] } : null);
}

/** @type {(group: Varied[], items: number[], isGeneric: boolean) => Pick<Finding, 'title' | 'why' | 'advice'>} */
function wordsFor(group, items, isGeneric) {
  const [{ form, operation }, count] = [group[0], distinct(group, (it) => `${it.place}`).length];
  const [noun, amount] = [sketches[items[0]]?.noun, `${items.length}${isGeneric ? ' or more' : ''}`];
  const [quoted, others] = [`\`${operation.excerpt}\``, count > 1 ? ` and ${counted(count - 1, 'other operation')}` : ''];
  if (form === 'function') return {
    title: `${count > 1 ? `${count} calls go` : 'This call goes'} to ${amount} functions`,
    why: isGeneric ? 'That is too many to tell apart, so none of them is inlined there.' : 'A call tests for each in turn, and its code grows with each that is inlined.',
    advice: 'Where the data allows, have each call go to one function: work through one sort of item at a time, or pass the function as a parameter, so that each caller gets its own clone.',
  };
  if (form === 'layout') return {
    title: `These ${noun}s have ${amount} layouts`,
    why: `${quoted}${others} ${isGeneric ? 'meet too many of them, and look the key up each time' : 'must test for each in turn'}.`,
    advice: `Give them all the same keys in the same order when you make them, with a placeholder${noun === 'table' ? ' such as `false`' : ''} for those that one does not need.`,
  };
  if (form === 'dictionary') return {
    title: `${quoted} looks its key up by hash`,
    why: `These ${noun}s have keys that were made from data, or very many, so their fields have no fixed places.`,
    advice: `Set the fixed fields first, and keep keys that are made from data in ${noun === 'object' ? 'an' : 'a'} ${noun} of their own.`,
  };
  if (form === 'class') return {
    title: `These ${noun}s have the same keys, but differ in what they inherit`,
    why: `${quoted}${others} must test for each in turn.`,
    advice: `Let ${noun}s of one sort share one ${noun === 'table' ? 'metatable' : 'class'}, and do not make a new one for each.`,
  };
  if (form === 'kind') return {
    title: `${quoted} meets ${nounsOf(items)}`,
    why: `${count > 1 ? `It${others} test` : 'It tests'} for each in turn.`,
    advice: 'Keep a variable or a field to one type, from its first value on.',
  };
  return {
    title: `${quoted} takes the general path`,
    why: `${count > 1 ? `It${others} have` : 'It has'} met keys or values that no fast case covers.`,
    advice: 'Prefer fixed names or consecutive integers as keys.',
  };
}

/** Operations with several cases. @type {() => Finding[]} */
function variedOperations() {
  const varied = [...targets.keys()].filter((target) => !isSuperseded(target)).flatMap((target) =>
    targets[target].operations.flatMap((operation) => {
      const { cost, place } = operation;
      if (!place || (cost !== 'polymorphic' && cost !== 'megamorphic')) return [];
      const variety = causeOf(operation);
      return variety ? [{ ...variety, target, place, operation }] : [];
    }));
  return byCause(varied).flatMap((all) => {
    const group = all.toSorted((a, b) => shareAt(b) - shareAt(a));
    const [spots, { form }] = [hottestOf(group), group[0]];
    const share = sum(spots, shareAt);
    if (!matters(spots, share)) return [];
    const items = form === 'kind' ? group[0].items : distinct(group.flatMap((it) => it.items));
    const generic = group.filter((it) => it.operation.cost === 'megamorphic');
    const refusal = (callsTo.get(group[0].target ?? -1) ?? []).map(refusalOf).find(Boolean);
    const words = wordsFor(group, items, generic.length > 0);
    // A test for each of a few cases costs much less than a look-up.
    const weight = 0.2 * share + 0.4 * sum(hottestOf(generic), shareAt);
    const why = refusal ? `${words.why} A caller got no clone, since ${refusal}.` : words.why;
    return [{ ...words, why, kind: generic.length ? 'fail' : 'varied', weight, share, items: form === 'kind' || form === 'dictionary' ? [] : items, spots }];
  });
}

/** What kept code from being compiled, or from staying so. @type {(original: number) => Finding[]} */
function lostCode(original) {
  const [family, name, own] = [familyOf(original), `\`${functionName(original)}\``, samplesOfFunction.get(original) ?? []];
  const [share, slow] = [shareOf(own), shareOf(own.filter((it) => it.activity === 'interpreted'))];
  const start = [{ target: original, place: targets[original].place }];
  if (!matters(start, share)) return [];
  const [deoptimizations, losses, refusals] = ['deoptimize', 'invalidate', 'fail'].map((kind) => 
    family.flatMap((it) => happenedTo(kind, it)).filter((it) => it.cause !== 'Runtime'));
  /** @type {(kind: string, title: string, why: string, advice: string, spots: Where[]) => Finding[]} */
  const finding = (kind, title, why, advice, spots) =>
    [{ kind, title, why, advice, share: 0, weight: slow + 0.05 * share, spots: distinct(spots.map((it) => (it.place ? it : start[0])), (it) => lineKey(it.place)) }];
  const obstacle = family.map((it) => targets[it].obstacle).find(Boolean);
  if (obstacle) {
    return finding('fail', `${name} could not be compiled`, `It stays in the interpreter, since ${obstacle}.`,
      /long|deep/.test(obstacle) ? 'Divide it into smaller functions.' : '', refusals.length ? refusals : start);
  }
  /** @type {(some: Happening[]) => Happening[]} */
  const commonest = (some) => [...Map.groupBy(some, (it) => it.detail).values()].reduce((a, b) => (countOf(b) > countOf(a) ? b : a));
  const changes = deoptimizations.filter((it) => it.cause === 'TypeChange');
  if (deoptimizations.length >= MANY_DEOPTIMIZATIONS) {
    const worst = commonest(deoptimizations);
    return finding('deoptimize', `${name} fell back to the interpreter ${counted(countOf(deoptimizations), 'time')}`,
      `${worst.length > 1 ? `${counted(countOf(worst), 'time')}, ` : 'For example, '}${worst[0].detail}.`,
      worst[0].cause === 'TypeChange' ? 'Keep each value to one type and one layout.' : 'That ends once each path has run. If it goes on, keep errors out of hot code.', [...worst, ...deoptimizations]);
  }
  if (losses.length >= MANY_DEOPTIMIZATIONS) {
    return finding('deoptimize', `${name} lost its machine code ${losses.length} times`, `Mostly that of ${commonest(losses)[0].detail}.`,
      'Define functions, and set what hot code reads, before that code runs.', losses);
  }
  if (changes.length === 0 || (isSampled && share < LARGE_SHARE)) return [];
  return finding('deoptimize', `In ${name}, ${changes[0].detail}`, 'Its machine code was made for the earlier values, so it was thrown away. Once, that costs little.',
    'If it happens often, keep the value to one type.', changes);
}

/** The worst first. @type {() => Finding[]} */
const findings = () => [...costlyActivities(), ...variedOperations(), ...functions.flatMap(lostCode)].sort((a, b) => b.weight - a.weight);
