"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const COLOURS = ["#77aadd", "#ee8866", "#44bb99", "#eedd88", "#ffaabb", "#99ddff", "#bbcc33", "#cc99ee", "#aaaa00"];
const MOST_ROWS = 200, MOST_ROUNDS = 30;
// What the reader has chosen. A meaning is known by its text, since its number differs from point to point.
const firstWithCode = data.points.at(-1).codes.findIndex((codes) => Object.values(codes).some(([, hasCode]) => hasCode));
const chosen = { at: data.points.length - 1, exchange: Math.max(0, firstWithCode), search: "", sort: 0, order: 1, pair: "", outcome: "", shown: MOST_ROUNDS };
let point, society, exchange, codes;

// Elements. All text goes in as text, never as markup.

function make(tag, attributes, ...children) {
  const isDrawn = ["svg", "g", "line", "polyline", "circle", "text", "title"].includes(tag);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}
const note = (...text) => make("p", { class: "note" }, text);
const count = (number) => number.toLocaleString("en");
const byText = new Intl.Collator("en", { numeric: true }).compare;
const distinct = (values) => [...new Set(values)];
const column = (rounds, turn, part) => rounds[`${turn}/${part}`] ?? [];
const role = (side) => data.roles[side] ?? "a player";
const letter = (dialect) => String.fromCharCode(65 + (dialect % 26)) + (dialect >= 26 ? Math.floor(dialect / 26) + 1 : "");

function nameOf(node, side) {
  const name = society.names[society.nodes.indexOf(node)] ?? String(node);
  if (side === undefined) return name;
  return society.n_nodes === 1 ? role(side) : `${role(side)} ${name}`;
}

function choose(changes) {
  Object.assign(chosen, changes);
  const focus = document.activeElement.id;
  draw();
  const control = document.getElementById(focus);
  control?.focus({ preventScroll: true });
  if (control?.type === "search") control.setSelectionRange(control.value.length, control.value.length);
}

function select(id, label, options, value, change) {
  const items = options.map(([key, text]) => make("option", { selected: key === value }, text));
  return make("label", {}, label, make("select", { id, onchange: (event) => choose(change(options[event.target.selectedIndex][0])) }, items));
}

const agentSelect = (id, label, nodes, key) =>
  nodes.length > 1 && select(id, label, nodes.map((node) => [node, nameOf(node)]), chosen[key], (node) => ({ [key]: node, message: undefined }));

// Things as themselves.

function curve(heights, behind) {
  const line = (values, style) => make("polyline", { points: values.map((y, x) => `${(100 * x) / (values.length - 1)},${38 - 0.36 * y}`).join(" "), fill: "none", ...style });
  const pattern = behind && line(behind, { stroke: "#55606b", "stroke-dasharray": "3 2", "stroke-width": 0.8 });
  return make("svg", { class: "line", viewBox: "0 0 100 40", role: "img", "aria-label": "a curve" }, pattern, line(heights, { stroke: "#1f5fa8", "stroke-width": 1.5 }));
}

const swatch = (text) => /^#[0-9a-f]{6}$/i.test(text) && make("span", { class: "swatch", style: `background: ${text}`, role: "img", "aria-label": text, title: text });
const curveIn = (number) => Object.values(point.things[number] ?? {}).find((value) => typeof value[0] === "number");

function thing(number, behind) {
  const parts = Object.entries(point.things[number] ?? { "": "anything" }).map(([name, value]) => {
    if (typeof value[0] === "number") return curve(value, behind);
    if (Array.isArray(value)) return value.map((each, place) => swatch(each) || `${place ? " · " : ""}${each}`);
    return swatch(value) || (/^(-?\d|yes$|no$)/.test(value) ? `${name} ${value}`.trim() : value);
  });
  const areWords = (place) => typeof parts[place] === "string";
  return make("span", { class: "thing" }, parts.map((part, place) => [place ? (areWords(place) && areWords(place - 1) ? ", " : " ") : "", part]));
}

function message(number, other) {
  const tokens = point.things[number], others = point.things[other];
  const tint = (token) => (tokens.length > 8 ? "white" : COLOURS[[...token].reduce((sum, each) => sum * 31 + each.charCodeAt(0), 0) % COLOURS.length] + "55");
  const shown = tokens.map((token, place) => token && make("span", { class: others && others[place] !== token ? "token changed" : "token", style: `background: ${tint(token)}` }, token));
  return tokens.some(Boolean) ? make("span", { class: tokens.length > 8 ? false : "whole" }, shown) : "nothing";
}

function reply(rounds, row, turn, behind) {
  const [move, said, among] = ["move", "said", "among"].map((part) => column(rounds, turn, part)[row] ?? -1);
  const parts = [move >= 0 && [among >= 0 ? "picks " : curveIn(move) && behind ? "draws " : "", thing(move, behind)], said >= 0 && [move >= 0 ? ", and says " : "says ", message(said)]];
  return [parts, among >= 0 && make("span", { class: "note" }, " from ", thing(among)), move < 0 && said < 0 && "has no turn"];
}

// Counts of one column's values for each of another's, among the rounds of one agent.
function tally(rounds, side, node, keys, values) {
  const found = new Map();
  (rounds.players ?? []).forEach((pair, row) => {
    const key = keys[row] ?? -1, value = values(row);
    if (pair[side] !== node || value === undefined) return;
    const own = found.get(key) ?? found.set(key, new Map()).get(key);
    (own.get(value) ?? own.set(value, { value, row, count: 0 }).get(value)).count++;
  });
  return new Map([...found].map(([key, own]) => {
    const entries = [...own.values()].sort((a, b) => b.count - a.count), total = entries.reduce((sum, each) => sum + each.count, 0);
    return [key, entries.map((each) => ({ ...each, share: each.count / total }))];
  }));
}

function saidBy(node) {
  const said = column(point.rounds, exchange.turn, "said");
  return tally(point.rounds, exchange.side, node, column(point.rounds, exchange.turn, "meaning"), (row) => (said[row] >= 0 ? said[row] : undefined));
}

const commonest = (entries, show) =>
  entries.filter((each, place) => !place || (place < 3 && (each.share >= 0.2 || entries[0].share < 0.2))).map((each, place) => [place ? " or " : "", show(each), each.share < 1 && make("span", { class: "note" }, ` ${Math.round(100 * each.share)}%`)]);

function table(id, heads, rows) {
  const body = rows.slice(0, MOST_ROWS).map((row) => make("tr", { class: row.differs ? "differs" : false }, row.cells().map((cell) => make("td", {}, cell))));
  const rest = rows.length > MOST_ROWS && note(`These are ${MOST_ROWS} of ${count(rows.length)} rows. Search to find the others.`);
  return [make("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": id }, make("table", { id }, make("thead", {}, make("tr", {}, heads)), make("tbody", {}, body))), rest];
}

// The four parts, and the curve above them.

function learningCurve() {
  if (!data.curve) return note("This run has no curve.");
  const { name, meaning, chance, points } = data.curve, values = [...points.map(([, value]) => value), chance ?? points[0][1]];
  const low = Math.min(0, ...values), high = Math.max(...values, low + 1e-9, Math.max(...values) > 0 ? 1 : 0), last = Math.max(points.at(-1)[0], point.round);
  const x = (round) => 40 + (510 * round) / last, y = (value) => 112 - (90 * (value - low)) / (high - low);
  const level = (value, style) => make("line", { x1: 40, x2: 550, y1: y(value), y2: y(value), ...style });
  const now = points.find(([round]) => round === point.round);
  return make("svg", { viewBox: "0 0 560 132", role: "img", "aria-label": `${name} over training` },
    make("text", { x: 40, y: 12, id: "value" }, `${name.replaceAll("_", " ")}${now ? ` ${now[1].toFixed(2)}` : ""}`, make("title", {}, meaning ?? name)),
    [low, high].map((value) => [level(value, { stroke: "#d5dae0" }), make("text", { x: 34, y: y(value) + 4, "text-anchor": "end" }, String(+value.toPrecision(2)))]),
    chance !== null && [level(chance, { stroke: "#b3541e", "stroke-dasharray": "5 4" }), make("text", { x: 550, y: 12, "text-anchor": "end", id: "chance" }, `dashed line: chance, ${data.curve.is_exact ? "" : "about "}${chance.toFixed(2)}`)],
    make("polyline", { points: points.map(([round, value]) => `${x(round)},${y(value)}`).join(" "), fill: "none", stroke: "#1f5fa8", "stroke-width": 2.5 }),
    make("line", { x1: x(point.round), x2: x(point.round), y1: 20, y2: 114, stroke: "#1d2329" }),
    now && make("circle", { cx: x(now[0]), cy: y(now[1]), r: 4, fill: "#1f5fa8" }),
    make("text", { x: 40, y: 129 }, "0"), make("text", { x: 550, y: 129, "text-anchor": "end" }, `${count(last)} rounds`));
}

function understanding(node) {
  const [own, other] = [chosen.speaker, node].map((each) => point.agents.indexOf(each));
  return (exchange.side ? point.cross_play?.[other]?.[own] : point.cross_play?.[own]?.[other]) ?? undefined;
}

function societyPart() {
  const verdictOf = (node) => (codes[node]?.[0] == null ? (codes[node]?.[1] === false ? "no code" : "too few rounds to tell") : `dialect ${letter(codes[node][0])}`);
  if (society.n_nodes === 1) {
    const scores = point.rounds.score.filter((_, row) => !point.rounds.test?.[row]), mean = scores.reduce((sum, each) => sum + each, 0) / scores.length;
    const players = data.roles.map((name, side) => [make("circle", { cx: 110 + 280 * side, cy: 45, r: 24, fill: side === exchange.side && codes[0]?.[1] ? COLOURS[0] : "white", stroke: "#55606b" }), make("text", { x: 110 + 280 * side, y: 90, "text-anchor": "middle" }, name)]);
    const tie = [make("line", { x1: 110, x2: 390, y1: 45, y2: 45, stroke: "#8a95a1", "stroke-width": 2 }), make("text", { x: 250, y: 36, "text-anchor": "middle" }, `${data.score_name} ${mean.toFixed(2)} in the sample`)];
    return [note("This is one fixed pair. Train on a graph, such as a ring, to see dialects form."), make("svg", { viewBox: "0 0 500 100", role: "img", "aria-label": "the pair" }, tie, players)];
  }
  const placeOf = new Map(society.nodes.map((node, place) => [node, [135 + 330 * society.places[place][0], 42 + 330 * society.places[place][1]]]));
  const radius = Math.max(6, Math.min(17, 75 / Math.sqrt(society.nodes.length)));
  const outwards = (x, y) => {
    const angle = Math.atan2(y - 207, x - 300), [across, down] = [Math.cos(angle), Math.sin(angle)], gap = Math.max(radius, 9) + 5;
    return { x: x + gap * across, y: y + (gap + 5) * down + 4, "text-anchor": across > 0.5 ? "start" : across < -0.5 ? "end" : "middle" };
  };
  const scores = point.agents.map(understanding).filter((each) => each !== undefined), top = Math.max(1, ...scores), isRough = point.rounds_each < 50;
  const tie = (a, b, style) => make("line", { x1: placeOf.get(a)[0], y1: placeOf.get(a)[1], x2: placeOf.get(b)[0], y2: placeOf.get(b)[1], ...style });
  const node = (node) => {
    const [cx, cy] = placeOf.get(node), dialect = codes[node]?.[0], score = understanding(node);
    if (!point.agents.includes(node)) return make("circle", { cx, cy, r: 2.5, fill: "#aab2bb" });
    const pick = () => node in codes && choose({ speaker: node, message: undefined }), label = `${nameOf(node)}: ${verdictOf(node)}`;
    const onkeydown = (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      pick();
    };
    return make("g", { id: `node-${node}`, class: "node", tabindex: 0, role: "button", "aria-label": label, "aria-pressed": `${node === chosen.speaker}`, onclick: pick, onkeydown },
      make("title", {}, label),
      make("circle", { cx, cy, r: Math.max(radius, 9), fill: dialect == null ? "white" : COLOURS[dialect % COLOURS.length], stroke: "#1d2329", "stroke-width": node === chosen.speaker ? 4 : 1 }),
      make("text", { x: cx, y: cy + 4.5, "text-anchor": "middle", "font-weight": 700 }, dialect == null ? "–" : letter(dialect)),
      point.agents.length <= 24 && make("text", { ...outwards(cx, cy), class: "halo" }, nameOf(node).slice(0, 12), score !== undefined && ` (${score.toFixed(isRough ? 1 : 2)})`));
  };
  const isTied = (node) => society.edges.some(([a, b]) => (a === chosen.speaker && b === node) || (!society.is_directed && b === chosen.speaker && a === node));
  const rows = point.agents.filter((each) => understanding(each) !== undefined).sort((a, b) => understanding(b) - understanding(a));
  const cells = (each) => [nameOf(each), each === chosen.speaker ? "itself" : isTied(each) ? "neighbour" : "stranger", verdictOf(each), understanding(each).toFixed(2)];
  return [
    note("Agents with one letter and colour say the same things. A dash means no code. ", scores.length ? `Choose an agent to see who understands it. Blue lines, which are dashed for strangers, and the numbers in brackets give each ${role(1 - exchange.side)}'s ${data.score_name} with it${point.rounds_each ? ` in ${count(point.rounds_each)} rounds` : ""}${isRough ? ", which is only a rough guide" : ""}.` : "Who understands whom was not tested at this point."),
    make("svg", { viewBox: "0 0 600 415", role: "group", "aria-label": "the graph" },
      society.edges.map(([a, b]) => tie(a, b, { stroke: "#aab2bb" })),
      rows.map((each) => tie(chosen.speaker, each, { stroke: "#1f5fa8", "stroke-width": 6 * Math.max(0, understanding(each) / top) ** 2, opacity: 0.45, "stroke-dasharray": !isTied(each) && "7 5" })),
      society.nodes.filter((each) => !point.agents.includes(each)).map(node), point.agents.map(node)),
    rows.length > 0 && make("details", { open: chosen.isOpen ?? false, ontoggle: (event) => (chosen.isOpen = event.target.open) }, make("summary", {}, `Who understands ${nameOf(chosen.speaker, exchange.side)}, as a table`),
      table("understands", [role(1 - exchange.side), "is", `as ${role(exchange.side)}, it speaks`, data.score_name].map((head) => make("th", {}, head)), rows.map((each) => ({ cells: () => cells(each) })))),
  ];
}

function dictionaryPart(speakers, listeners) {
  const both = speakers.length > 1 ? [chosen.speaker, chosen.other] : speakers, said = both.map(saidBy);
  const [tests, meanings] = [point.rounds.test ?? [], column(point.rounds, exchange.turn, "meaning")];
  const isTrained = new Set(meanings.filter((_, row) => !tests[row])), isFound = (texts) => chosen.search.toLowerCase().split(/\s+/).every((word) => texts.join(" ").toLowerCase().includes(word));
  let rows = distinct(said.flatMap((own) => [...own.keys()])).map((meaning) => {
    const entries = said.map((own, place) => (codes[both[place]][2] ? null : own.get(meaning))), tops = entries.map((each) => each?.[0].value);
    const differs = both.length > 1 && !tops.includes(undefined) && !entries[0].some((a) => a.share > 0.25 && entries[1].some((b) => b.share > 0.25 && a.value === b.value));
    const cell = (own, place) => (own ? commonest(own, (each) => message(each.value, differs ? tops[1 - place] : undefined)) : make("span", { class: "note" }, own === null ? "no fixed message" : "did not come up"));
    const test = meaning >= 0 && !isTrained.has(meaning) && make("span", { class: "note" }, ` (${data.tests[tests[meanings.indexOf(meaning)]].replaceAll("_", " ").trim()})`);
    return { differs, texts: [meaning, ...tops].map((each) => point.texts[each] ?? ""), cells: () => [[thing(meaning), test], ...entries.map(cell), ...(both.length > 1 ? [differs ? "≠" : ""] : [])] };
  });
  const nDiffer = rows.filter((row) => row.differs).length, nMeanings = rows.length;
  const key = (row) => row.texts[chosen.sort] ?? String(+!row.differs);
  rows = rows.filter((row) => isFound(row.texts)).sort((a, b) => chosen.order * byText(key(a), key(b)) || byText(a.texts[0], b.texts[0]));
  const heads = ["meaning", ...both.map((node) => `${nameOf(node, exchange.side)} says`), ...(both.length > 1 ? ["differ"] : [])].map((head, sort) =>
    make("th", { "aria-sort": sort === chosen.sort && (chosen.order > 0 ? "ascending" : "descending") },
      make("button", { id: `sort-${sort}`, onclick: () => choose({ sort, order: sort === chosen.sort ? -chosen.order : 1 }) }, head, sort === chosen.sort ? (chosen.order > 0 ? "\u00a0↑" : "\u00a0↓") : "\u00a0↕")));
  const verdicts = distinct(both).filter((node) => codes[node][1] === false).map((node) =>
    make("p", { class: "verdict" }, `${nameOf(node, exchange.side)} has no code: ${codes[node][2] ? "its messages vary at random, whatever it means" : "its messages hardly depend on what it means"}.`));
  return [
    note(`What the ${role(exchange.side)} says for each meaning. `, both.length > 1 && `These two differ on ${nDiffer} of ${nMeanings}${nDiffer ? ", marked ≠" : ""}.`),
    make("div", { class: "controls" }, agentSelect("first", "Agent", speakers, "speaker"), agentSelect("second", "Beside", speakers, "other"),
      make("label", {}, "Search", make("input", { id: "search", type: "search", value: chosen.search, oninput: (event) => choose({ search: event.target.value }) }))),
    verdicts, table("speaking", heads, rows), exchange.reply !== null && listeners.length > 0 && listeningPart(listeners, isFound),
  ];
}

function listeningPart(listeners, isFound) {
  const rounds = point.rounds, [moves, said] = ["move", "said"].map((part) => column(rounds, exchange.reply, part));
  const found = tally(rounds, 1 - exchange.side, chosen.listener, column(rounds, exchange.turn, "heard"), (row) => (moves[row] >= 0 || said[row] >= 0 ? `${moves[row]} ${said[row]}` : undefined));
  const show = ({ row }) => [moves[row] >= 0 && thing(moves[row]), said[row] >= 0 && [moves[row] >= 0 ? ", and says " : "says ", message(said[row])]];
  const rows = [...found].filter(([heard, own]) => heard >= 0 && isFound([heard, ...own.slice(0, 3).flatMap(({ row }) => [moves[row], said[row]])].map((each) => point.texts[each])));
  const heads = ["on hearing", `${nameOf(chosen.listener, 1 - exchange.side)} answers`, "times"].map((head) => make("th", {}, head));
  const cells = (heard, own) => [message(heard), commonest(own, show), own.reduce((sum, each) => sum + each.count, 0)];
  return [
    make("h3", {}, `What the ${role(1 - exchange.side)} does with each message that it heard`),
    make("div", { class: "controls" }, agentSelect("hearer", "Agent", listeners, "listener")),
    table("listening", heads, rows.sort(([a], [b]) => byText(point.texts[a], point.texts[b])).map(([heard, own]) => ({ cells: () => cells(heard, own) }))),
  ];
}

function conversationsPart() {
  const rounds = point.rounds, scores = distinct(rounds.score), isBinary = scores.every((each) => each === 0 || each === 1);
  // A round is good if it is nearer the best score than chance is.
  const middle = isBinary ? 0.5 : ((data.chance?.[data.score_name] ?? Math.min(...scores)) + Math.max(...scores)) / 2;
  const pairs = [...new Map(rounds.players.map((pair) => [String(pair), pair]))].sort(([a], [b]) => byText(a, b));
  if (!pairs.some(([key]) => key === chosen.pair)) chosen.pair = "";
  // In a fixed shuffle, since the sample has all pairs play one situation in a row.
  const rows = [...rounds.score.keys()].filter((row) => (!chosen.pair || String(rounds.players[row]) === chosen.pair) && (!chosen.outcome || rounds.score[row] > middle === (chosen.outcome === "good")))
    .sort((a, b) => (((a + 1) * 0.618034) % 1) - (((b + 1) * 0.618034) % 1));
  const turn = (row, side, number) => {
    const [meaning, said, heard, move] = ["meaning", "said", "heard", "move"].map((part) => column(rounds, number, part)[row] ?? -1);
    const behind = curveIn(column(rounds, data.exchanges[0].turn, "meaning")[row]);
    return (said >= 0 || move >= 0) && make("li", {}, side === null ? `turn ${number}` : nameOf(rounds.players[row][side], side), ": ",
      meaning >= 0 && [point.things[meaning][""] !== undefined && "sees ", thing(meaning), " → "], reply(rounds, row, number, behind), heard >= 0 && heard !== said && [", heard as ", message(heard, said)]);
  };
  const round = (row) => make("li", { class: "round", "data-row": row }, make("ol", {}, data.sides.map((side, number) => turn(row, side, number))),
    note(rounds.score[row] > middle ? "✓ " : "✗ ", isBinary ? (rounds.score[row] ? "success" : "failure") : `${data.score_name} ${rounds.score[row]?.toFixed(2)}`));
  const outcomes = isBinary ? ["successes", "failures"] : [`${data.score_name} above ${+middle.toFixed(2)}`, `${data.score_name} up to ${+middle.toFixed(2)}`];
  return [
    note("Real rounds, turn by turn. Before an arrow is what the player means or sees, and after it what it does.", Object.keys(rounds).some((name) => name.endsWith("move") && curveIn(rounds[name][0])) && " A dashed curve is the original."),
    make("div", { class: "controls" },
      pairs.length > 1 && select("pair", "Pair", [["", "all"], ...pairs.map(([key, pair]) => [key, `${nameOf(pair[0])} with ${nameOf(pair[1])}`])], chosen.pair, (pair) => ({ pair })),
      select("outcome", "Outcome", [["", "all"], ["good", outcomes[0]], ["bad", outcomes[1]]], chosen.outcome, (outcome) => ({ outcome })),
      make("span", { id: "found", class: "note" }, `${count(rows.length)} rounds`),
      rows.length > chosen.shown && make("button", { id: "more", onclick: () => choose({ shown: 2 * chosen.shown }) }, "Show more")),
    make("ol", { class: "scroll", tabindex: 0, "aria-label": "rounds" }, rows.slice(0, chosen.shown).map(round)),
  ];
}

function tryPart(speakers, listeners) {
  const tries = point.tries.find((each) => each.turn === exchange.turn), real = point.rounds, side = exchange.side;
  if (!tries?.rounds.players || !listeners.length) return note(data.points.at(-1).tries.length && !point.tries.length ? "This run tried other messages only at its end: move the slider there." : "The run did not put other messages to its listeners at this turn, so there is nothing to try.");
  const tried = tries.rounds, [meanings, said] = ["meaning", "said"].map((part) => column(real, exchange.turn, part)), heard = column(tried, exchange.turn, "heard");
  // Where a listener's answer could depend on who spoke, it was tried with one speaker alone.
  const pairs = [...new Map(tried.players.map((pair) => [String(pair), [pair[side], pair[1 - side]]])).values()];
  const pair = tries.any_speaker ? [chosen.speaker, chosen.listener] : (pairs.find(([, each]) => each === chosen.listener) ?? pairs[0]);
  const pairSelect = () => pairs.length > 1 && select("tried", "Pair", pairs.map((each) => [each, `${nameOf(each[0], side)} to ${nameOf(each[1], 1 - side)}`]), pair, ([, listener]) => ({ listener, message: undefined }));
  const [speaker, hearer] = pair, covered = new Map();
  tried.players.forEach((pair, row) => {
    if (pair[1 - side] === hearer) (covered.get(tried.situation[row]) ?? covered.set(tried.situation[row], []).get(tried.situation[row])).push(row);
  });
  // For each meaning, the speaker's round in whose situation the most messages were tried.
  const size = (row) => covered.get(real.situation[row])?.length ?? 0, best = new Map();
  real.players.forEach((pair, row) => {
    const text = point.texts[meanings[row]] ?? "anything";
    if (pair[side] === speaker && said[row] >= 0 && !real.test[row] && (!best.has(text) || size(row) > size(best.get(text)))) best.set(text, row);
  });
  if (!best.size) return [make("div", { class: "controls" }, tries.any_speaker ? agentSelect("speaker", role(side), speakers, "speaker") : pairSelect()), note("This agent did not speak at this turn.")];
  const texts = [...best.keys()].sort(byText), meaning = best.has(chosen.meaning) ? chosen.meaning : texts.reduce((a, b) => (size(best.get(b)) > size(best.get(a)) ? b : a));
  const row = best.get(meaning), rows = covered.get(real.situation[row]) ?? [], own = point.things[said[row]], tokens = chosen.message ?? own;
  const messages = distinct([own, ...rows.map((each) => point.things[heard[each]])]), isSame = (other) => JSON.stringify(other) === JSON.stringify(tokens);
  const tokenSelect = (token, place) => {
    const options = distinct([token, ...messages.map((each) => each[place])]).sort(byText).map((each) => [each, each || "(end)"]);
    return select(`token-${place}`, tokens.length > 1 ? `Token ${place + 1}` : "Message", options, token, (other) => ({ message: tokens.with(place, other) }));
  };
  const hasTokens = own.length <= 12 && messages.every((each) => each.length === own.length);
  const answer = rows.find((each) => isSame(point.things[heard[each]])), listener = nameOf(hearer, 1 - side);
  return [
    note("Change the message, and see what the listener does in the same situation."),
    make("div", { class: "controls" }, tries.any_speaker ? agentSelect("speaker", role(side), speakers, "speaker") : pairSelect(),
      select("meaning", "Meaning", texts.map((text) => [text, text]), meaning, (meaning) => ({ meaning, message: undefined })), tries.any_speaker && agentSelect("listener", role(1 - side), listeners, "listener")),
    make("p", {}, `${nameOf(speaker, side)}: `, thing(meanings[row]), " → ", reply(real, row, exchange.turn)),
    make("div", { class: "controls" },
      hasTokens ? tokens.map(tokenSelect) : select("whole", "Message", messages.map((each) => [each, each.join(" ")]), messages.find(isSame), (message) => ({ message })),
      make("button", { id: "undo", onclick: () => choose({ message: undefined }) }, "Undo")),
    make("p", { id: "answer", "aria-live": "polite" }, answer === undefined
      ? `The sample does not cover this. ${rows.length ? "Try one change at a time, another meaning, or the last round." : "Try another listener, meaning or round."}`
      : [`${listener} hears `, message(heard[answer], said[row]), " → ", reply(tried, answer, exchange.reply, curveIn(meanings[row]))]),
    column(tried, exchange.reply, "meaning")[answer] >= 0 && note(`What ${listener} sees or means: `, thing(column(tried, exchange.reply, "meaning")[answer])),
  ];
}

function sampled() {
  const situations = distinct(point.rounds.situation).length;
  return [
    data.notes?.join(" ") ?? "The four parts show the agents with learning and exploration off.",
    point.agents.length < society.n_nodes && ` They show a sample of ${point.agents.length} of the ${count(society.n_nodes)} nodes${society.has_all_edges ? "" : ", and only the ties among those"}.`,
    situations < data.n_meanings && ` They show a sample of ${count(situations)} situations, of ${count(data.n_meanings)} or more.`,
    data.points.length === 1 && !data.notes && " The run was tested only once: raise test_points to see it change.",
  ];
}

function draw() {
  const fill = (selector, ...parts) => document.querySelector(selector).replaceChildren(...make("div", {}, parts).childNodes);
  point = data.points[chosen.at];
  society = data.points.slice(0, chosen.at + 1).findLast((each) => each.society).society;
  [exchange, codes] = [data.exchanges[chosen.exchange], point.codes[chosen.exchange]];
  const speakers = Object.keys(codes).map(Number), listeners = point.agents.filter((node) => point.rounds.players.some((pair) => pair[1 - exchange.side] === node));
  for (const [key, nodes, place] of [["speaker", speakers, 0], ["other", speakers, 1], ["listener", listeners, 1]]) {
    if (!nodes.includes(chosen[key])) chosen[key] = nodes[place] ?? nodes[0];
  }
  const options = data.exchanges.map((each, number) => [number, `turn ${each.turn}, by the ${role(each.side)}`]), silence = note("Nobody in the sample spoke at this turn.");
  fill("#exchange", options.length > 1 && select("turn", "The game has several messages. Show that of ", options, chosen.exchange, (exchange) => ({ exchange, message: undefined })));
  fill("#round", `round ${count(point.round)}`);
  slider.setAttribute("aria-valuetext", `round ${point.round}`);
  fill("#sampled", sampled());
  fill("#curve", learningCurve());
  fill("#society > div", speakers.length ? societyPart() : silence.cloneNode(true));
  fill("#dictionary > div", speakers.length ? dictionaryPart(speakers, listeners) : silence);
  fill("#conversations > div", conversationsPart());
  fill("#try > div", tryPart(speakers, listeners));
}

const slider = document.getElementById("slider");
Object.assign(slider, { max: chosen.at, value: chosen.at, disabled: !chosen.at, oninput: () => choose({ at: +slider.value, message: undefined }) });
draw();
