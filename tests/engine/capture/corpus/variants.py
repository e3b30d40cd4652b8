"""Edits that people make to the model: some correct, some not."""

RELU = "x = [xj.relu() for xj in x]"
MLP_IN = "x = linear(x, state_dict[f'layer{li}.mlp_fc1'])"
PARAMS = "params = [p for mat in state_dict.values() for row in mat for p in row]"
LOOP = "for step in range(num_steps):\n"
BACKWARD = "    loss.backward()\n"
GPT = "def gpt("
GELU = {RELU: "x = [xj.gelu() for xj in x]"}


def function(source):
    return {GPT: f"{source.strip()}\n\n{GPT}"}


def weights(*lines):
    return {PARAMS: "\n".join([*lines, PARAMS])}


LORA = weights(
    "state_dict['lora_a'] = matrix(2, n_embd)",
    "state_dict['lora_b'] = [[Value(0.0), Value(0.0)] for _ in range(n_embd)]",
) | {
    "        k = linear(": "        low = linear(x, state_dict['lora_a'])\n"
    "        low = linear(low, state_dict['lora_b'])\n"
    "        q = [a + b for a, b in zip(q, low)]\n        k = linear("
}
EXPERTS = weights(
    "state_dict['router'] = matrix(12, n_embd)",
    "for e in range(12):",
    "    state_dict[f'expert{e}.fc1'] = matrix(4 * n_embd, n_embd)",
) | {
    MLP_IN: "gates = softmax(linear(x, state_dict['router']))\n"
    "        best = max(range(12), key=lambda e: gates[e].data)\n"
    "        extra = linear(x, state_dict[f'expert{best}.fc1'])\n"
    f"        {MLP_IN}\n"
    "        x = [a + gates[best] * b for a, b in zip(x, extra)]"
}
FUSED = {
    "sum(wj * xj for wj, xj in zip(row, x)) for row": "dot(row, x) for row",
    "-probs[target_id].log()": "cross_entropy(logits, target_id)",
    "[(z - top).exp() for z in logits]": (
        "[Value(e := math.exp(z.data - top), (z,), (e,)) for z in logits]"
    ),
} | function("""
def dot(a, b):
    nodes = (*a, *b)
    a, b = [n.data for n in a], [n.data for n in b]
    return Value(sum(p * q for p, q in zip(a, b)), nodes, (*b, *a))

def cross_entropy(logits, target):
    shares = [math.exp(z.data) for z in logits]
    slopes = [s / sum(shares) - (t == target) for t, s in enumerate(shares)]
    return Value(math.log(sum(shares)) - logits[target].data, tuple(logits), tuple(slopes))
""")
INLINE = {RELU: "x = [Value(math.sin(xj.data), (xj,), (math.cos(xj.data),)) for xj in x]"}
FREE = {RELU: "x = [squash(xj) for xj in x]"} | function("""
def squash(x):
    s = 1 / (1 + math.exp(-x.data))
    return Value(s, (x,), (s * (1 - s),))
""")
VALIDATION = {
    LOOP: """def validate(count):
    total = 0
    for text in docs[-count:]:
        ids = [BOS] + [uchars.index(c) for c in text]
        keys, values = [[] for _ in range(n_layer)], [[] for _ in range(n_layer)]
        for pos_id, token_id in enumerate(ids[:block_size]):
            total += softmax(gpt(token_id, pos_id, keys, values))[0].data
    return total

"""
    + LOOP
    + "    if step % 2 == 0:\n        validate(2)\n"
}
ACCUMULATE = {
    "    for i, p in enumerate(params):": "    for i, p in enumerate(params * (step % 2)):"
}

DRAW = "random.choices(range(vocab_size), [p.data for p in probs])[0]"
REINFORCE = {"probs[target_id]": f"probs[{DRAW}]"}
SUMMED = {"sum(exps)": "add_up(e for e in exps)"} | function("""
def add_up(terms):
    terms = tuple(terms)
    return Value(sum(term.data for term in terms), terms, [1.0] * len(terms))
""")

ROPE = {
    "        keys[li].append(k)": "        q, k = rotated(q, pos_id), rotated(k, pos_id)\n"
    "        keys[li].append(k)"
} | function("""
def rotated(x, pos_id):
    pairs = []
    for j, (a, b) in enumerate(zip(x[::2], x[1::2])):
        angle = pos_id * 0.1 ** (2 * j % head_dim / head_dim)
        cos, sin = math.cos(angle), math.sin(angle)
        pairs += [a * cos - b * sin, a * sin + b * cos]
    return pairs
""")
BATCH = {
    "    loss = (1 / n) * sum(losses)": """    for text in docs[3 * step + 1 : 3 * step + 4]:
        ids = ([BOS] + [uchars.index(c) for c in text] + [BOS])[: block_size + 1]
        keys, values = [[] for _ in range(n_layer)], [[] for _ in range(n_layer)]
        for pos_id, (token_id, target_id) in enumerate(zip(ids, ids[1:])):
            losses.append(-softmax(gpt(token_id, pos_id, keys, values))[target_id].log())
    loss = (1 / len(losses)) * sum(losses)"""
}
NORM_CLIPPING = {
    BACKWARD: BACKWARD + "    norm = sum(p.grad ** 2 for p in params) ** 0.5\n"
    "    for p in params:\n        p.grad /= max(1.0, norm)\n",
    "p.data -= lr_t *": "p.data -= lr_t * 0.01 * p.data + lr_t *",
}

CORRECT = {
    "tanh": {RELU: "x = [((xj * 2).exp() - 1) / ((xj * 2).exp() + 1) for xj in x]"},
    "rope": ROPE,
    "sgd": {"lr_t * m_hat / (v_hat ** 0.5 + eps_adam)": "10 * lr_t * p.grad"},
    "clipped by its norm, with decay": NORM_CLIPPING,
    "learning from draws": REINFORCE,
    "gelu": GELU,
    "lora": LORA,
    "experts": EXPERTS,
    "fused": FUSED,
    "inline": INLINE,
    "free function": FREE,
    "validation": VALIDATION,
    "summed over a batch": ACCUMULATE,
    "scaled before the update": {BACKWARD: BACKWARD + "    shown = loss * 2\n"},
    "cleared before backward": {
        "        p.grad = 0\n": "",
        BACKWARD: "    for p in params:\n        p.grad = 0\n" + BACKWARD,
    },
    "cleared after a trial backward": {
        "        p.grad = 0\n": "",
        BACKWARD: "    (params[0] * params[1]).backward()\n"
        "    for p in params:\n        p.grad = 0\n" + BACKWARD,
    },
    "warm-up": {"lr_t = learning_rate * (1 - step / num_steps)": "lr_t = 0.001 * step"},
    "clipping": {
        BACKWARD: BACKWARD
        + "    for p in params:\n        p.grad = max(-0.01, min(0.01, p.grad))\n"
    },
    "relu at its kink": {RELU: "x = [xj.relu() + (xj * 0).relu() for xj in x]"},
    "mask": {"softmax(attn_logits)": "softmax([*attn_logits, q[0] + -math.inf])"},
    "dropout": {RELU: "x = [drop(xj) for xj in x]"}
    | {"for number in": "drop = lambda x: x\nfor number in"}
    | function("""
def drop(x):
    keep = 2.0 * (random.random() < 0.5)
    return Value(x.data * keep, (x,), (keep,))
"""),
    "tied weights": {"= matrix(vocab_size, n_embd)\nfor": "= state_dict['wte']\nfor"}
    | {PARAMS: f"{PARAMS}\nparams = list(dict.fromkeys(params))"},
    "graph freed": {"node.hand_on()\n": "node.hand_on()\n            node._children = ()\n"},
    "backward as a function": {
        BACKWARD: "    backward(loss)\n",
        "random.seed(seed)": "backward = Value.backward\ndel Value.backward\nrandom.seed(seed)",
    },
    "other names": {"Value": "Node", ".data": ".value", "'data'": "'value'"},
    "input loop": {
        "for number in range(num_samples):": "while input('more? ') != 'no':\n    number = 0"
    },
}

INIT = "    def __init__(self, data, children=(), local_grads=()):\n"
SLOTS = "    __slots__ = ('data', 'grad', '_children', '_local_grads')\n"
KEEP = "self._children, self._local_grads = children, local_grads"
HAND_ON = "            child.grad += slope * self.grad"
CLASSES = {
    "dataclass": {
        "class Value:": "from dataclasses import *\n@dataclass(slots=True, eq=False)\nclass Value:",
        SLOTS: "    data: float\n    _children: tuple = ()\n    _local_grads: tuple = ()\n"
        "    grad: float = 0.0\n",
        INIT: "    def unused(self):\n",
    },
    "pairs": {
        KEEP: "self._local_grads = list(zip(children, local_grads))",
        "zip(self._children, self._local_grads)": "self._local_grads",
        "child in node._children": "child, _ in node._local_grads",
    },
    "requires_grad": {
        "'_local_grads')": "'_local_grads', 'requires_grad')",
        KEEP: f"{KEEP}\n        self.requires_grad = True",
        HAND_ON: f"            if child.requires_grad:\n    {HAND_ON}",
        PARAMS: f"{PARAMS}\nfor p in params[:200]:\n    p.requires_grad = False",
    },
    "tape": {
        "class Value:": "tape = []\nclass Value:",
        KEEP: f"{KEEP}\n        tape.append(self)",
        "        build_topo(self)\n": "        topo = tape[:]\n        tape.clear()\n",
    },
    "subclass": {
        "random.seed(seed)": "class Weight(Value):\n    def __init__(self, data, name=''):\n"
        "        super().__init__(data)\n        self.name = name\nrandom.seed(seed)",
        "Value(random": "Weight(random",
    },
    "zeros skipped": {"            node.hand_on()": "            if node.grad: node.hand_on()"},
    "backward clears": {
        "        p.grad = 0\n": "",
        "        self.grad = 1\n": "        for node in topo + params:\n            node.grad = 0\n"
        "        self.grad = 1\n",
    },
    "no graph when sampling": {
        "class Value:": "training = True\nclass Value:",
        KEEP: f"{KEEP}\n        if not training: self._children = self._local_grads = ()",
        "for number in": "training = False\nfor number in",
    },
    "weights replaced": {
        "        p.data -= ": "        new[p] = p.data - ",
        "    lr_t =": "    new = {}\n    lr_t =",
        "    print(f'iter": "    for mat in state_dict.values():\n"
        "        mat[:] = [[Value(new[p]) for p in row] for row in mat]\n"
        f"    {PARAMS}\n    print(f'iter",
    },
}
CORRECT |= CLASSES

WRONG_GELU = GELU | {"3 * 0.044715": "0.044715"}
BUGS = {
    # name: (edits, kind, text of the line that the finding points at)
    "gelu": (WRONG_GELU, "wrong-derivative", "slope = 0.5"),
    "pow": ({"k * self.data ** (k - 1)": "k * self.data ** k"}, "wrong-derivative", "def __pow__"),
    "relu": ({"float(self.data > 0)": "1.0"}, "wrong-derivative", "def relu"),
    "free function": (FREE | {"s * (1 - s)": "1 - s"}, "wrong-derivative", "return Value(s,"),
    "inline": (INLINE | {"(math.cos(": "(-math.cos("}, "wrong-derivative", "math.sin"),
    "fused": (FUSED | {" - (t == target)": ""}, "wrong-derivative", "slopes = [s"),
    "swapped": (
        {"(other.data, self.data)": "(self.data, other.data)"},
        "wrong-derivative",
        "(self.data, other.data)",
    ),
    "given a generator": (SUMMED | {"[1.0] *": "[0.5] *"}, "wrong-derivative", "[0.5] *"),
    "no slopes": (FREE | {", (s * (1 - s),)": ""}, "wrong-derivative", "return Value(s,"),
    "while drawing": (REINFORCE | WRONG_GELU, "wrong-derivative", "slope = 0.5"),
    "crash in sampling": ({"z / temperature": "z / hot"}, "crash", "z / hot"),
    "assigned": ({"child.grad += ": "child.grad = "}, "wrong-backward", "child.grad = "),
    "not reversed": ({"reversed(topo)": "topo"}, "wrong-backward", "def backward"),
    "preorder": (
        {
            "                topo.append(node)\n": "",
            "visited.add(node)\n": "visited.add(node)\n                topo.insert(0, node)\n",
        },
        "wrong-backward",
        "def backward",
    ),
    "no seed": ({"self.grad = 1\n": "pass\n"}, "wrong-backward", "def backward"),
    "not cleared": ({"        p.grad = 0\n": ""}, "stale-gradient", "p.data -="),
    "overflow": ({RELU: "x = [xj * 1e200 * 1e200 for xj in x]"}, "non-finite", "1e200"),
    "infinite update": ({"p.data -= ": "p.data -= math.inf * "}, "non-finite", "p.data -="),
    "crash": ({"x_attn.extend(": "x_attn.extent("}, "crash", "x_attn.extent("),
    "log of 0": ({"-probs[target_id].log()": "(probs[0] * 0).log()"}, "crash", "* 0).log()"),
}
WARNINGS = {
    # name: (edits, kind, text of the line, text of the message)
    "missing from params": (
        {PARAMS: PARAMS + "\ngain = [Value(1.0) for _ in range(n_embd)]"}
        | {"xj * scale for xj in x": "xj * scale * g for xj, g in zip(x, gain)"},
        "never-updated",
        "gain = ",
        "gain",
    ),
    "frozen base": (
        LORA | {"in state_dict.values()": "in (state_dict['lora_a'], state_dict['lora_b'])"},
        "never-updated",
        "'wte': matrix",
        "wte, wpe",
    ),
    "leftover": (weights("state_dict['old'] = matrix(2, 2)"), "unused-parameter", "'old'", "old"),
    "cut": (
        {"keys[li].append(k)": "keys[li].append([Value(kj.data) for kj in k])"},
        "unused-parameter",
        "keys[li].append",
        "layer0.attn_wk",
    ),
    "short zip": (
        {"matrix(n_embd, 4 * n_embd)": "matrix(n_embd, 5 * n_embd)"},
        "unused-parameter",
        "x = linear(x, state_dict[f'layer{li}.mlp_fc2",
        "columns 16–19 of layer0.mlp_fc2",
    ),
}
