"""Models with random weights, small enough to build in a test. A token is a byte."""

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

CHAT = (
    "{% for each in messages %}{{ each.role }}: {{ each.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
SIZES = {
    "vocab_size": 258,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "initializer_range": 0.3,
    "bos_token_id": 0,
    "eos_token_id": 0,
    "pad_token_id": 0,
}


def tiny_model(architecture="llama", seed=0, **settings):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(architecture, **SIZES | settings)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def tiny_tokenizer(template=CHAT, adds_start=False):
    """Its one merge is `ab`, which can span a seam."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

    words = ["<s>", *sorted(pre_tokenizers.ByteLevel.alphabet()), "ab"]
    inner = Tokenizer(models.BPE({word: n for n, word in enumerate(words)}, [("a", "b")]))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    if adds_start:
        inner.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, bos_token="<s>", eos_token="<s>", chat_template=template
    )


def save_tiny(folder, seed=0, template=CHAT):
    tiny_model(seed=seed).save_pretrained(folder)
    tiny_tokenizer(template).save_pretrained(folder)
    return folder
