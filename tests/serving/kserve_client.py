"""Runs in KServe's own environment: asks a model with its client, and prints the answers."""

import asyncio
import json
import sys

import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def main(url, key, model, rows):
    headers, rows = {"Authorization": f"Bearer {key}"}, np.array(json.loads(rows))
    default, client = InferenceRESTClient(), InferenceRESTClient(RESTConfig(protocol="v2"))
    ready = [await client.is_server_live(url), await client.is_server_ready(url)]
    ready += [await one.is_model_ready(url, model, dict(headers)) for one in (default, client)]
    answers = [
        (await default.infer(url, {"instances": rows.tolist()}, model, headers))["predictions"]
    ]
    for binary in False, True:
        tensor = InferInput("input-0", list(rows.shape), "FP64")
        tensor.set_data_from_numpy(rows, binary_data=binary)
        request = InferRequest(model, [tensor], parameters={"binary_data_output": binary})
        reply = await client.infer(url, request, model, dict(headers))
        answers.append(reply.outputs[0].as_numpy().ravel().tolist())
    print(json.dumps({"ready": ready, "answers": answers}))


asyncio.run(main(*sys.argv[1:]))
