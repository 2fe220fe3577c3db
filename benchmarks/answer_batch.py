"""Answers the requests in a --batch folder with an open chat model, greedily, on a CPU.

A `local:` model reads its prompts in 32 bits. This keeps the 16 of the model's files, which is
several times as fast on a processor that has instructions for them.
"""

import argparse
import copy
import json
from os.path import commonprefix
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TOGETHER = 24


def replies(model, tokenizer, prompts, max_tokens):
    """Each prompt's reply, and whether it came to its end. Their shared opening is read once."""
    shared = commonprefix(prompts)[:-1]  # noqa: RUF071 (these are tokens, and no paths)
    cache = model(torch.tensor([shared]), use_cache=True).past_key_values
    for start in range(0, len(prompts), TOGETHER):
        rests = [prompt[len(shared) :] for prompt in prompts[start : start + TOGETHER]]
        width = max(map(len, rests))
        rows = torch.tensor([shared + [-1] * (width - len(rest)) + rest for rest in rests])
        own = copy.deepcopy(cache)
        own.batch_repeat_interleave(len(rests))
        written = model.generate(
            input_ids=rows.clamp(min=0),
            attention_mask=(rows >= 0).long(),
            past_key_values=own,
            use_cache=True,
            do_sample=False,
            max_new_tokens=max_tokens,
        )
        for tokens in written[:, rows.shape[1] :].tolist():
            text = tokenizer.decode(tokens, skip_special_tokens=True).strip()
            yield text, tokenizer.eos_token_id in tokens


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", help="A Hugging Face id.")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype="auto")
    files = sorted(args.folder.glob("requests-*.jsonl"))
    requests = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    for request in requests:
        request["prompt"] = tokenizer.apply_chat_template(
            request["body"]["messages"], add_generation_prompt=True, enable_thinking=False
        )["input_ids"]
    requests.sort(key=lambda request: len(request["prompt"]))
    cap = max(request["body"]["max_completion_tokens"] for request in requests)
    answers = replies(model, tokenizer, [request["prompt"] for request in requests], cap)
    with (args.folder / "replies.jsonl").open("a", encoding="utf-8", buffering=1) as file:
        for request, (text, is_whole) in zip(requests, answers, strict=True):
            message = {"role": "assistant", "content": text}
            choice = {"message": message, "finish_reason": "stop" if is_whole else "length"}
            response = {"status_code": 200, "body": {"choices": [choice]}}
            print(json.dumps({"custom_id": request["custom_id"], "response": response}), file=file)


if __name__ == "__main__":
    main()
