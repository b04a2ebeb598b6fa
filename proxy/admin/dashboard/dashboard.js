'use strict';
// All that comes from the proxy is set as text, never as markup: URLs are written by strangers.

const COLOURS = ['#2b7bd6', '#e08a1e', '#2a9d6f', '#9263d9', '#d45a92', '#4aa9bd', '#8f9a2e', '#9a6b4f'];
const DOWN = '#9aa3ad';
const SAMPLES = 60;

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const count = (number) => Math.round(number).toLocaleString('en');
const milliseconds = (seconds) => `${(1000 * seconds).toFixed(1)} ms`;

function html(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function coloured(element, colour) {
  element.style.color = colour;
  return element;
}

async function ask(path, body) {
  const token = sessionStorage.getItem('token');
  const headers = token ? {Authorization: `Bearer ${token}`} : {};
  const request = body ? {method: 'POST', body: JSON.stringify(body), headers: {...headers, 'Content-Type': 'application/json'}} : {headers};
  const response = await fetch(path, request);
  byId('login').hidden = response.status !== 401;
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function showTable(id, headings, rows, otherwise) {
  const row = (tag, cells) => html('tr', ...cells.map((cell) => html(tag, cell)));
  byId(id).replaceChildren(...(rows.length ? [row('th', headings), ...rows.map((cells) => row('td', cells))] : [row('th', [otherwise])]));
}

const history = [];

/** `lines` maps each name to a function of the counters' increase in one step. */
function plot(id, format, lines, ceiling) {
  const series = Object.entries(lines).map(([name, valueOf]) => ({
    name, values: history.slice(1).map((now, index) => valueOf((get) => get(now) - get(history[index]))),
  }));
  // A step in which nothing happened has no ratio and no mean.
  const latest = (values) => Number.isFinite(values.at(-1)) ? format(values.at(-1)) : '–';
  const top = ceiling ?? Math.max(1e-9, ...series.flatMap((one) => one.values.filter(Number.isFinite)));
  const points = (values) => values.map((value, index) => `${SAMPLES - values.length + index},${99 - 98 * (value || 0) / top}`).join(' ');
  byId(id).replaceChildren(
      ...series.map((one, index) => html('span', coloured(html('b', latest(one.values)), COLOURS[index]), one.name)),
      html('small', format(top)),
      svg('svg', {viewBox: `0 0 ${SAMPLES - 1} 100`, preserveAspectRatio: 'none'},
          ...series.map((one, index) => svg('polyline', {points: points(one.values), stroke: COLOURS[index]}))));
}

function showTraffic(status) {
  if (history.length && status.uptime_seconds < history.at(-1).uptime_seconds) history.length = 0;
  history.push({...status, seconds: performance.now() / 1000});
  if (history.length > SAMPLES + 1) history.shift();
  const all = (sample) => Object.values(sample.requests).reduce((sum, one) => sum + one);
  const rate = (get) => (rise) => rise(get) / rise((sample) => sample.seconds);
  const share = (outcome) => (rise) => rise((sample) => sample.requests[outcome]) / rise(all);
  const mean = (name) => (rise) => rise((sample) => sample[name].seconds) / rise((sample) => sample[name].count);
  plot('requests', count, {'from clients': rate(all)});
  plot('hits', percent, {memory: share('memory_hit'), Redis: share('redis_hit')}, 1);
  plot('origin', count, {'to the origin': rate((sample) => sample.origin_requests)});
  plot('waits', milliseconds, {clients: mean('waits'), origin: mean('origin_waits')});
  const mebibytes = (bytes) => count(bytes / 2 ** 20);
  byId('summary').textContent = `${count(status.connections)} connections · ${count(status.memory.entries)} entries in ` +
      `${mebibytes(status.memory.bytes)} of ${mebibytes(status.memory.limit)} MiB`;
}

function showStatus(text, troubles) {
  byId('status').textContent = text;
  byId('status').classList.toggle('ok', text === 'ok');
  byId('troubles').replaceChildren(...troubles.map((line) => html('li', line)));
}

const nodesSeen = [];  // A node keeps its colour when others leave.
const pastReads = [];

/** Each node's share of the reads of the last few seconds. */
function recentShares(nodes) {
  pastReads.push(new Map(nodes.map((node) => [node.name, node.reads])));
  if (pastReads.length > 5) pastReads.shift();
  const rises = nodes.map((node) => Math.max(node.reads - (pastReads[0].get(node.name) ?? 0), 0));
  const all = rises.reduce((sum, one) => sum + one, 0);
  return rises.map((rise) => all ? percent(rise / all) : '–');
}

function showRing(ring, hotKeys) {
  nodesSeen.push(...ring.nodes.map((node) => node.name).filter((name) => !nodesSeen.includes(name)));
  const colours = new Map(ring.nodes.map((node) => [node.name, node.up ? COLOURS[nodesSeen.indexOf(node.name) % COLOURS.length] : DOWN]));
  const named = (name) => html('span', coloured(html('span', '●\u00a0'), colours.get(name)), `${name} `);
  let start = 0;
  byId('ring').replaceChildren(...ring.nodes.map((node) => {
    start += node.key_share;
    return svg('circle', {
      r: 40, pathLength: 1, transform: `rotate(${360 * (start - node.key_share) - 90})`, stroke: colours.get(node.name),
      'stroke-dasharray': `${Math.max(node.key_share - 0.008, 0)} 1`,
    });
  }));
  byId('ring').style.display = ring.nodes.length ? '' : 'none';
  byId('ring-state').textContent = ring.nodes.length ? `version ${ring.version}, ${ring.state}` : '';
  const reads = recentShares(ring.nodes);
  showTable('nodes', ['node', 'weight', 'keys', 'reads', 'state'], ring.nodes.map((node, index) => [
    named(node.name), node.weight, percent(node.key_share), reads[index],
    [node.up ? 'up' : 'down', node.role !== 'staying' && node.role].filter(Boolean).join(', '),
  ]), 'No Redis nodes: this proxy caches in its memory alone.');

  const {change, repair} = ring;
  byId('change').textContent = [
    change && `${percent(change.moved_share)} of the keys move: ${change.doing}; ${count(change.keys_copied)} copied, ` +
        `${percent(change.fallback_share)} of their reads fall back.`,
    ring.last_change && `The last change ${ring.last_change}.`,
    repair.running && `Repairing: ${count(repair.keys_compared)} keys compared, ${count(repair.keys_copied)} copied.`,
  ].filter(Boolean).join(' ');
  showTable('hot-keys', ['URL', 'a second', 'copies on'],
      hotKeys.slice(0, 10).map((key) => [key.url, count(key.rate), html('span', ...key.nodes.map(named))]), 'No key is hot.');
}

function showBacklog(queue) {
  const rows = (kind, list) => list.map((one) => [one.name, kind, count(one.backlog), `${one.oldest_seconds} s`]);
  showTable('backlog', ['name', 'kind', 'backlog', 'oldest'], [...rows('counter', queue.counters), ...rows('queue', queue.queues)], 'Nothing is waiting.');
  byId('dead-letters').textContent = queue.dead_letters ? `${count(queue.dead_letters)} dead letters` : '';
}

async function refresh() {
  try {
    const [status, health, ring, hot, queue] = await Promise.all(['status', 'health', 'ring', 'hot-keys', 'queue'].map((path) => ask(path)));
    showStatus(health.status, health.troubles);
    showTraffic(status);
    showRing(ring, hot.keys);
    showBacklog(queue);
  } catch (error) {
    showStatus('no answer', [error.message]);
  }
  setTimeout(refresh, 1000);
}

byId('login').addEventListener('submit', (event) => {
  event.preventDefault();
  sessionStorage.setItem('token', event.target.token.value);
});

byId('purge').addEventListener('submit', async (event) => {
  event.preventDefault();
  const {kind, what, soft} = event.target;
  if (kind.value === 'all' && !confirm('Purge everything, on every proxy?')) return;
  byId('purged').textContent = 'Purging…';
  byId('purged').textContent = await ask('purge', {[kind.value]: kind.value === 'all' || [what.value], soft: soft.checked}).then(
      (answer) => answer.complete ? 'Purged.' : 'Purged where it could reach. The rest follows once enough Redis nodes answer.',
      (error) => error.message);
});

refresh();
