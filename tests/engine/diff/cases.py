"""The model typed in three styles, and single edits to each."""

from pathlib import Path

UPDATE = "p.data -= lr_t * m_hat / (v_hat**0.5 + 1e-8)"
CORRECTED = "m_hat, v_hat = m[i] / (1 - beta1 ** (step + 1)), v[i] / (1 - beta2 ** (step + 1))"
FRESH = 'keys, values, token_id, text = empty_cache(), empty_cache(), BOS, ""'
SCORES, MLP_IN = "attn_logits = [", "a.relu() for a in linear("
SAMPLED = "pos_id, keys, values)\n        probs = softmax(["
TWO_LAYERS = {"8, 2, 1, 6": "8, 2, 2, 6"}

# Each: the style, the edit, the phase, and some text of the line to name, if not the edited one.
SLIPS = {
    "scaled by the width": ("flat", {"/ head_dim**0.5": "/ n_embd**0.5"}, "forward", None),
    "norm's epsilon": ("flat", {"+ 1e-5": "+ 1e-6"}, "forward", None),
    "no norm before the MLP": (
        "flat",
        {"x, rmsnorm(x)\n        x = [a.r": "x, x\n        x = [a.r"},
        "forward",
        MLP_IN,
    ),
    "no residual": (
        "flat",
        {"        x = [a + b for a, b in zip(x, x_residual)]\n": ""},
        "forward",
        'state_dict["lm_head"])',
    ),
    "keys from the queries' matrix": ("flat", {'in "qkv"': 'in "qqv"'}, "forward", SCORES),
    "first position every time": ("flat", {'["wpe"][pos_id]': '["wpe"][0]'}, "forward", None),
    "layers share a cache": (
        "flat",
        TWO_LAYERS | {"[[] for _ in range(n_layer)]": "[[]] * n_layer"},
        "forward",
        SCORES,
    ),
    "sees later tokens": (
        "flat",
        {
            "        keys[li].append(k)\n": "        keys[li][pos_id : pos_id + 1] = [k]\n",
            "        values[li].append(v)\n": "        values[li][pos_id : pos_id + 1] = [v]\n",
            "in range(n):\n": "in range(n):\n        gpt(tokens[pos_id], pos_id, keys, values)\n"
            "    for pos_id in range(n):\n",
        },
        "forward",
        SCORES,
    ),
    "softmax twice": ("flat", {"= softmax(logits)": "= softmax(softmax(logits))"}, "forward", None),
    "target is the input": (
        "flat",
        {"tokens[pos_id + 1]\n": "tokens[pos_id]\n"},
        "forward",
        "loss_t = ",
    ),
    "loss not averaged": ("flat", {" * (1 / n)": ""}, "forward", "loss = sum("),
    "last token left out": (
        "flat",
        {"len(tokens) - 1)": "len(tokens) - 2)"},
        "forward",
        "loss = sum(",
    ),
    "slope of log": ("flat", {"(1 / a.data,)": "(a.data,)"}, "backward", None),
    "gradient overwritten": ("flat", {"child.grad +=": "child.grad ="}, "backward", None),
    "never cleared": ("flat", {"        p.grad = 0\n": ""}, "backward", UPDATE),
    "norm's scale detached": ("flat", {"a * scale for": "a * scale.data for"}, "backward", None),
    "tied weights": (
        "flat",
        {'"] = matrix(vocab_size, n_embd)': '"] = state_dict["wte"]'},
        "backward",
        'state_dict["lm_head"])',
    ),
    "uphill": ("flat", {"p.data -= lr_t": "p.data += lr_t"}, "update", None),
    "plain descent": ("flat", {UPDATE: "p.data -= 10 * lr_t * p.grad"}, "update", None),
    "correction lacks its power": ("flat", {"beta1 ** (step + 1)": "beta1"}, "update", None),
    "no correction": ("flat", {CORRECTED: "m_hat, v_hat = m[i], v[i]"}, "update", UPDATE),
    "decay never used": ("flat", {"p.data -= lr_t": "p.data -= learning_rate"}, "update", None),
    "decay a step early": ("flat", {"1 - step / ": "1 - (step + 1) / "}, "update", None),
    "late change of rate": (
        "flat",
        {"step / num_steps)": "step / num_steps) / (1 + (step > 2))"},
        "update",
        None,
    ),
    "temperature after softmax": (
        "flat",
        {"softmax([z / temperature for z in logits])": "[p / 0.5 for p in softmax(logits)]"},
        "sampling",
        None,
    ),
    "samples share a cache": ("flat", {FRESH: 'token_id, text = BOS, ""'}, "sampling", SCORES),
    "overflow": (
        "flat",
        {"max(score.data for score in scores)": "0", "= 0.5\n": "= 0.00001\n"},
        "sampling",
        "exps = ",
    ),
    "drawn token not fed back": (
        "flat",
        {f"gpt(token_id, {SAMPLED}": f"gpt(BOS, {SAMPLED}"},
        "sampling",
        "random.choices",
    ),
    "query not scaled": ("classes", {"size**-0.5": "size**-1"}, "forward", None),
    "no activation": ("classes", {"u.relu() for": "u for"}, "forward", "self.down(inner)"),
    "closure overwrites": (
        "classes",
        {"other.grad += self.data": "other.grad = self.data"},
        "backward",
        None,
    ),
    "slope of a power": ("classes", {"** (k - 1)": "** k"}, "backward", None),
    "wrong beta in a correction": (
        "classes",
        {"self.b2**self.t": "self.b1**self.t"},
        "update",
        None,
    ),
    "heat multiplies": ("classes", {"z * (1 / HEAT)": "z * HEAT + z * z"}, "sampling", None),
    "no mask": ("sequence", {"ks[: t + 1]": "ks"}, "forward", None),
    "squared activation": ("sequence", {"a.relu() for": "a.relu() ** 2 for"}, "forward", None),
    "root left out": ("sequence", {")) ** 0.5 + 1e-8": ")) + 1e-8"}, "update", None),
}


def write(path, style, changes=()):
    """Returns the script's lines."""
    text = Path(__file__).with_name(f"{style}.txt").read_text("utf-8")
    for old, new in dict(changes).items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    Path(path).write_text(text, "utf-8")
    return text.splitlines()
