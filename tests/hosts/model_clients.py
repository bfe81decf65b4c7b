"""One question through each real client library. Each returns the answer's text."""

import anthropic
import ollama
import openai

LIMIT = 8


async def openai_chat(url, key, headers, model, text, stream):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=key) as client:
        answer = await client.chat.completions.create(
            model=model,
            messages=[{"role": "user", "content": text}],
            max_tokens=LIMIT,
            stream=stream,
            extra_headers=headers,
        )
        if not stream:
            return answer.choices[0].message.content
        return "".join([c.choices[0].delta.content or "" async for c in answer if c.choices])


async def openai_responses(url, key, headers, model, text, stream):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=key) as client:
        answer = await client.responses.create(
            model=model, input=text, max_output_tokens=LIMIT, stream=stream, extra_headers=headers
        )
        if not stream:
            return answer.output_text
        return "".join([e.delta async for e in answer if e.type == "response.output_text.delta"])


async def anthropic_messages(url, key, headers, model, text, stream):
    messages = [{"role": "user", "content": [{"type": "text", "text": text}]}]
    asked = {"model": model, "max_tokens": LIMIT, "messages": messages, "extra_headers": headers}
    async with anthropic.AsyncAnthropic(base_url=url, api_key=key) as client:
        if not stream:
            return (await client.messages.create(**asked)).content[0].text
        async with client.messages.stream(**asked) as answer:
            return await answer.get_final_text()


async def ollama_chat(url, key, headers, model, text, stream):
    async with ollama.AsyncClient(
        url, headers={"Authorization": f"Bearer {key}", **headers}
    ) as client:
        messages = [{"role": "user", "content": text}]
        answer = await client.chat(model, messages, stream=stream, options={"num_predict": LIMIT})
        if not stream:
            return answer.message.content
        return "".join([part.message.content async for part in answer])


CLIENTS = [openai_chat, openai_responses, anthropic_messages, ollama_chat]
