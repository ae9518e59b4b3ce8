// Place a network's nodes: edges pull, all nodes push, and one network always looks the same.

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
// Pairs of nodes visited in all, which bounds the time.
const EFFORT = 4e7;

/** Set each node's `x` and `y` within `width` by `height`. Edges hold nodes as `from` and `to`. */
export function place(nodes, edges, width, height) {
  const size = nodes.length, rounds = Math.min(300, Math.ceil((2 * EFFORT) / size ** 2));
  const x = Float64Array.from(nodes, (_, i) => Math.sqrt(i) * Math.cos(i * GOLDEN_ANGLE));
  const y = Float64Array.from(nodes, (_, i) => Math.sqrt(i) * Math.sin(i * GOLDEN_ANGLE));
  const rows = new Map(nodes.map((node, i) => [node, i]));
  // A hub's edges pull less, or its neighbours would lie in a heap.
  const springs = edges.map(({ from, to }) => [
    rows.get(from), rows.get(to), 1 / Math.min(from.edges.length, to.edges.length),
  ]);
  for (let round = 0; round < rounds; round++) {
    const dx = x.map((at) => (-0.3 * at * height) / width), dy = y.map((at) => -0.3 * at);
    const push = (i, j, force) => {
      const u = (x[i] - x[j]) * force, v = (y[i] - y[j]) * force;
      dx[i] += u, dy[i] += v, dx[j] -= u, dy[j] -= v;
    };
    const square = (i, j) => (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + 0.01;
    for (let i = 0; i < size; i++) for (let j = 0; j < i; j++) push(i, j, 1 / square(i, j));
    for (const [i, j, strength] of springs) push(i, j, -strength * Math.sqrt(square(i, j)));
    const most = (Math.sqrt(size) / 3) * (1 - round / rounds) ** 2;
    for (let i = 0; i < size; i++) {
      const step = Math.min(0.5, most / (Math.hypot(dx[i], dy[i]) || 1));
      x[i] += dx[i] * step, y[i] += dy[i] * step;
    }
  }
  const fitted = (values, room, margin) => {
    const low = Math.min(...values), span = Math.max(...values) - low;
    const scale = Math.min(110, (room - 2 * margin) / span);
    return values.map((value) => room / 2 + (value - low - span / 2) * scale);
  };
  const across = fitted(x, width, 52), down = fitted(y, height - 28, 30);
  nodes.forEach((node, i) => Object.assign(node, { x: across[i], y: down[i] }));
}
