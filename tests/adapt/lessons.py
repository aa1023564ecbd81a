"""Cases to learn from, and tiny models with random weights that need no download."""

from agentlocate import Case, Finding, Label, Verdict
from tests.runs import trace

TEMPLATE = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}<|turn|>assistant\n"
)


def case(number, scores=None, label=None, **fields):
    run = trace(number, label=None if label is None else Label(step=label), **fields)
    scores = {2: 0.8, 4: 0.1} if scores is None else scores
    findings = [Finding(step=step, reason=f"pool reason {step}", fix="mend it") for step in scores]
    return Case(run, [Verdict(trace=run.id, judge="teacher", scores=scores, findings=findings)])


def cases(count, **fields):
    return [case(number, **fields) for number in range(count)]


def tiny_model(folder, kind="llama", template=TEMPLATE, **settings):
    """Its tokenizer has single digits and, like Llama 3's, tokens for whole numbers: 12 and 120."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    merges = [("1", "2"), ("12", "0")]
    words = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    backend = Tokenizer(models.BPE({word: index for index, word in enumerate(words)}, merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<|turn|>", "<|end|>"])
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=template).save_pretrained(
        folder
    )
    shape = {
        "vocab_size": backend.get_vocab_size(),
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "head_dim": 16,
        "max_position_embeddings": 4096,
        "initializer_range": 0.3,
        "bos_token_id": None,
        "eos_token_id": None,
    }
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **shape | settings)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)
