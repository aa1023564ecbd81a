"""Convert SmolLM2-135M-Instruct to an 8-bit GGUF file for llama-server: write_gguf.py OUT.gguf"""

import json
import sys

import gguf
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def describe_tokenizer(out: gguf.GGUFWriter) -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokens = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    control = tokenizer.added_tokens_decoder
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType["CONTROL" if n in control else "NORMAL"] for n in range(len(tokens))])
    out.add_token_merges([" ".join(pair) for pair in merges])
    out.add_bos_token_id(tokenizer.bos_token_id)
    out.add_eos_token_id(tokenizer.eos_token_id)
    out.add_add_bos_token(False)
    out.add_chat_template(tokenizer.chat_template)


def describe_network(out: gguf.GGUFWriter) -> None:
    network = AutoModelForCausalLM.from_pretrained(MODEL).float()
    shape = network.config
    out.add_block_count(shape.num_hidden_layers)
    out.add_context_length(shape.max_position_embeddings)
    out.add_embedding_length(shape.hidden_size)
    out.add_feed_forward_length(shape.intermediate_size)
    out.add_head_count(shape.num_attention_heads)
    out.add_head_count_kv(shape.num_key_value_heads)
    out.add_layer_norm_rms_eps(shape.rms_norm_eps)
    out.add_rope_dimension_count(shape.head_dim)
    out.add_rope_freq_base(shape.rope_parameters["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.num_hidden_layers)
    for key, parameter in network.named_parameters():
        weights = parameter.detach()
        if "q_proj" in key or "k_proj" in key:
            # Within a head, llama.cpp rotates neighbouring rows; transformers pairs the two halves.
            weights = weights.unflatten(0, (-1, 2, shape.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        name = names.get_name(key, try_suffixes=[".weight"])
        out.add_tensor(name, gguf.quantize(weights.numpy(), kind), raw_dtype=kind)


if __name__ == "__main__":
    writer = gguf.GGUFWriter(sys.argv[1], "llama")
    describe_network(writer)
    describe_tokenizer(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
