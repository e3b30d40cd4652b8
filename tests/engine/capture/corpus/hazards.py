"""Edits that a tracing compiler could get wrong without anyone noticing."""
# ruff: noqa: E501

from .variants import BACKWARD, GPT, LOOP, PARAMS, RELU, function

START = "    x = rmsnorm(x)\n    for li"
RETURN = "    return logits\n"
PRINT = "    print(f'iteration"
UPDATE = "        p.data -= lr_t * m_hat / (v_hat ** 0.5 + eps_adam)\n"
CACHES = "    keys, values = [[] for _ in range(n_layer)], [[] for _ in range(n_layer)]\n"
SORT = "        build_topo(self)\n"
SAMPLING = "        probs = softmax([z / temperature"


def in_model(line, before=""):
    """A line near the end of `gpt`, and some code ahead of that function."""
    return {RETURN: f"    {line}\n{RETURN}"} | (function(before) if before else {})


def in_loop(line):
    return {PRINT: f"    {line}\n{PRINT}"}


def scaled(by, before=""):
    return in_model(f"logits = [z * {by} for z in logits]", before)


HAZARDS = {
    "a global that changes": scaled("gain", "gain = 1.0") | in_loop("gain = 1 + step // 2"),
    "a list that changes": scaled("gains[0]", "gains = [1.0]") | in_loop("gains[0] += step % 2"),
    "a setting that changes": scaled("knobs.gain", "class Knobs: gain = 1.0\nknobs = Knobs()")
    | in_loop("knobs.gain = Knobs.gain = 2.0 - step % 2"),
    "a function that is replaced": in_loop("if step == 1: rmsnorm = lambda x: x"),
    "a method that is replaced": in_loop("if step == 1: Value.relu = lambda a: a * a"),
    "a weight that is replaced": in_loop("state_dict['wpe'][0][1] = params[7] = Value(step * 0.1)"),
    "rows that are swapped": in_loop("state_dict['wte'].reverse()"),
    "a counter": in_model("global calls; calls += 1", "calls = 0") | in_loop("print(calls)"),
    "a counter in a dict": in_model("seen['calls'] += 1", "seen = {'calls': 0}")
    | in_loop("print(seen)"),
    "a counter of nodes": {
        "class Value:\n": "class Value:\n    count = 0\n",
        "        self.data, self.grad = data, 0\n": "        self.data, self.grad = data, 0\n"
        "        Value.count += 1\n",
    }
    | in_loop("print(Value.count)"),
    "a counter on a function": in_model("linear.calls += 1", "linear.calls = 0")
    | in_loop("print(linear.calls)"),
    "a setting on a function": scaled("linear.gain", "linear.gain = 1")
    | in_loop("linear.gain += step % 2"),
    "a mask on each weight": {
        "    __slots__ = ('data', 'grad', '_children', '_local_grads')\n": "",
        PARAMS: PARAMS + "\nfor p in params:\n    p.kept = random.random() < 0.8",
        "wj * xj for wj, xj in zip(row, x)": "wj * xj * wj.kept for wj, xj in zip(row, x)",
    },
    "files left open": {
        LOOP: "import atexit; atexit.register(print, 'bye'); out = open(1, 'w', closefd=False)\n"
        + LOOP
    }
    | in_loop("out.write('.')"),
    "a print": in_model("print(pos_id, f'{logits[0].data:.6f}')"),
    "a log": in_model("log.append((token_id, x[0].data))", "log = []") | in_loop("print(log[-3:])"),
    "a memo": scaled(
        "angle(pos_id)", "memo = {}\ndef angle(p): return memo.setdefault(p, 1 + len(memo))"
    ),
    "noise": in_model("logits = [z + random.gauss(0, 0.1) for z in logits]"),
    "arithmetic on data": scaled("(1 / (1 + abs(x[0].data) + min(x[1].data, 0.1) ** 2))"),
    "a sum of data": scaled("math.cos(sum(xj.data * 1e3 for xj in x))"),
    "rounded data": scaled("(1 + round(x[0].data, 1))"),
    "a branch on data": {RELU: "x = [xj if xj.data > 0 else xj * 0.1 for xj in x]"},
    "a branch in an operation": {RELU: "x = [elu(xj) for xj in x]"}
    | function(
        "def elu(a):\n    if a.data >= 0:\n        return Value(a.data, (a,), (1,))\n"
        "    return Value(math.expm1(a.data), (a,), (math.exp(a.data),))"
    ),
    "a branch that gives one node twice": in_model(
        "best = [x[0] if a.data > 0 else x[1] * 1 if a.data < -0.3 else a for a in x]\n"
        "    logits = [z + b * b for z, b in zip(logits, best * 99)]"
    ),
    "a branch between weights": {
        "probs = softmax(logits)": "both = [z if z.data > 0 else params[0] for z in logits]\n"
        "        print(sum(z is params[0] for z in both))\n        probs = softmax([z * 2 for z in both])"
    },
    "a branch after some work": {RELU: "x = [softplus(xj) for xj in x]"}
    | function(
        "def softplus(a):\n    z = a * 3\n    if z.data > 0.5:\n        return a\n"
        "    if z.data < -0.5:\n        return Value(0)\n    return (z.exp() + 1).log() / 3"
    ),
    "a branch that guards an error": scaled(
        "(1 + (math.sqrt(x[0].data) if x[0].data > 0 else 0.1))"
    ),
    "a branch into an error": scaled("(math.log(x[0].data) if x[1].data > 0.8 else 1)"),
    "a branch with an effect": in_model(
        "kept = [x[0]]; [kept.append(a) if a.data > 0 else kept.reverse() for a in x]\n"
        "    logits = [z + kept[0] * len(kept) for z in logits]"
    ),
    "a comparison that is kept": in_model("log.append(x[0].data > 0)", "log = []")
    | in_loop("print(log[-3:])"),
    "dropout": {RELU: "x = [xj.relu() * (1.25 if random.random() < 0.8 else 0) for xj in x]"},
    "dropout by new nodes": {RELU: "x = [drop(xj.relu()) for xj in x]"}
    | function(
        "from random import random as luck\n"
        "def drop(a):\n    if luck() < 0.2:\n        return Value(0)\n    return a * 1.25"
    ),
    "dropout by statements": {
        RELU: "out = []\n        for xj in x:\n            if random.random() < 0.2:\n"
        "                out.append(Value(0.0))\n            else:\n                out.append(xj / 0.8)\n"
        "            if xj.data > 0:\n                out[-1] = out[-1] * 2\n"
        "            else:\n                out[-1] = out[-1] * 0.1\n        x = out"
    },
    "averages on the nodes": {
        "'_local_grads')": "'_local_grads', 'm', 'v')",
        "v = [0.0] * len(params)": "for p in params:\n    p.m = p.v = 0",
        "m[i]": "p.m",
        "v[i]": "p.v",
    },
    "averages in dicts": {
        "v = [0.0] * len(params)": "state = {id(p): {'m': 0.0, 'v': 0.0} for p in params}",
        "m[i]": "state[id(p)]['m']",
        "v[i]": "state[id(p)]['v']",
    },
    "noise from its own generator": scaled("rng.uniform(0.9, 1.1)", "rng = random.Random(3)")
    | in_loop("print(rng.random())"),
    "a generator that is reseeded": scaled(
        "(rng.seed(pos_id) or rng.random())", "rng = random.Random()"
    ),
    "a draw on one side": scaled("(random.random() if x[0].data > 0 else 1)"),
    "a draw before an error": scaled(
        "root(x[0].data)",
        "def root(a):\n    try:\n        return math.sqrt(a + random.random())\n"
        "    except Exception:\n        return 0.5",
    ),
    "a whole random number": in_model("logits = [z + x[random.randrange(2)] for z in logits]"),
    "a branch on the token": in_model("if token_id == BOS: logits = [z * 2 for z in logits]"),
    "a table by token": scaled("bonus[token_id]", "bonus = [1 + t / 9 for t in range(vocab_size)]"),
    "a token counted from the end": {"state_dict['wpe'][pos_id]": "state_dict['wpe'][-pos_id]"},
    "a row changed in place": {
        START: "    row = state_dict['wte'][token_id]\n    row[0], row[1] = row[1], row[0]\n"
        + START
    },
    "sorted by data": in_model("logits = [z + sorted(x, key=lambda a: a.data)[0] for z in logits]"),
    "a product used twice": in_model(
        "both = [a * b for a, b in zip(x, x[1:])]; t = x[0] * x[1]; u = x[2] + t\n"
        "    logits = [z + u * t + sum(both) for z in logits]"
    ),
    "sums that feed each other": in_model(
        "s = sum((a * b for a, b in zip(x, x[::-1])), x[0])\n"
        "    logits = [z + sum(a * b for a, b in zip([s, s * s, z], [z * s, s, s])) for z in logits]"
    ),
    "a cache that outlives its document": {
        LOOP: CACHES.lstrip() + LOOP,
        CACHES
        + "    losses": "    keys, values = ([c[-2:] for c in kv] for kv in (keys, values))\n    losses",
    },
    "a cache shared by layers": {
        "[[] for _ in range(n_layer)]": "[[]] * 2",
        "li in range(n_layer)": "li in (0, 0)",
    },
    "a running total of losses": {LOOP: "total = 0\n" + LOOP}
    | in_loop("total += loss; print(total.data)"),
    "a second backward pass": {BACKWARD: BACKWARD * 2},
    "a backward pass for each position": {
        BACKWARD: "    for part in losses:\n        part.backward()\n"
    },
    "a walk of the graph": {
        BACKWARD: "    print(len(probs[0]._children), size(loss, set()))\n" + BACKWARD
    }
    | function(
        "def size(a, seen):\n    return 0 if a in seen else "
        "(seen.add(a) or 1) + sum(size(b, seen) for b in a._children)"
    ),
    "a look at gradients": in_loop(
        "print(logits[1].grad, keys[0][0][1].grad, loss.grad, losses[0].grad)"
    ),
    "zeros that are ints": {
        RELU: RELU + "\n        kept.append(x); log.append([xj.data for xj in x])",
        BACKWARD: "    print(logits[0].grad, [p.grad for p in params[::9]])\n"
        + BACKWARD
        + "    print([p.grad for p in params[::3]], log[-1], [(a.data, a.grad) for a in kept[-1]])\n",
    }
    | function("log, kept = [], []"),
    "masked logits": {SAMPLING: "        logits[0].data = -1e9\n" + SAMPLING},
    "a changed logit": {
        "        probs = softmax(logits)\n": "        logits[1].data += 0.5\n        probs = softmax(logits)\n"
    },
    "an error that is caught": scaled(
        "root(x[0].data)",
        "def root(a):\n    try:\n        return math.sqrt(a)\n    except Exception:\n        return 0.5",
    ),
    "an error in mid-run": scaled("math.log(limit + x[0].data * 0)", "limit = 3")
    | in_loop("limit -= 1"),
    "an assertion": in_model("assert logits[0].data < 0.1 or pos_id < 3, 'too large'"),
    "an exit": in_loop("if step == 2: raise SystemExit(7)"),
    "a copy of the weights": in_loop(
        "import copy, pickle; print(pickle.loads(pickle.dumps(copy.deepcopy(params)))[3].data, type(params[0]))"
    ),
    "a sort with a stack": {
        SORT: "        stack = [(self, False)]\n        while stack:\n            node, done = stack.pop()\n"
        "            if done:\n                topo.append(node)\n            elif node not in visited:\n"
        "                visited.add(node)\n                stack.append((node, True))\n"
        "                stack.extend((child, False) for child in node._children)\n"
    },
    "a backward pass that clips": {"slope * self.grad": "max(-0.05, min(0.05, slope * self.grad))"},
    "a graph too deep": {
        BACKWARD: "    for _ in range(400 * step):\n        loss = loss + 0.0\n" + BACKWARD
    },
    "an update that looks at its neighbour": {
        UPDATE: UPDATE + "        p.data += 0.01 * params[0].data\n"
    },
    "an update that looks at an average": {UPDATE: UPDATE + "        p.data += m[0]\n"},
    "sums of gradients": {
        BACKWARD: "    print(sum(p.grad for p in params), max(abs(p.grad) for p in params))\n"
        + BACKWARD
        + "    print(sum(p.grad ** 2 * step for p in params), max(abs(p.grad) for p in params))\n"
        "    print(sum(p.grad > 0 for p in params), min(p.grad * random.random() for p in params))\n"
    },
    "an update that counts": {UPDATE: UPDATE + "        lr_t *= 0.999\n"},
    "an update with a branch": {UPDATE: "        if p.grad:\n    " + UPDATE},
    "an update by its index": {UPDATE: UPDATE + "        p.data *= 1 - (i % 2) * 0.01\n"},
    "an update in a function": {UPDATE: "        p.data -= change(m_hat, v_hat)\n"}
    | function("def change(a, b): return lr_t * max(-1, min(1, a / (math.sqrt(b) + 1e-8)))"),
    "an update in a pure function": {UPDATE: "", "    lr_t =": "    descend(params)\n    lr_t ="}
    | function("def descend(weights):\n    for p in weights:\n        p.data -= 0.1 * p.grad"),
    "a layer that picks a row": {
        "state_dict['wte'][token_id]": "Table(state_dict['wte'])(token_id)"
    }
    | function(
        "class Table:\n    def __init__(self, rows): self.rows = rows\n"
        "    def __call__(self, i): return self.rows[i]"
    ),
    "an update that divides by zero": {" + eps_adam)": ")"},
    "a weight listed twice": {PARAMS: PARAMS + " + state_dict['wpe'][0]"},
    "a model in a thread": {
        "logits = gpt(token_id, pos_id, keys, values)\n        probs = softmax(logits)": (
            "logits = pool.submit(gpt, token_id, pos_id, keys, values).result()\n        probs = softmax(logits)"
        ),
        GPT: "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\n"
        + GPT,
    },
}
