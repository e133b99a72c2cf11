"""Small ONNX models, from ONNX's own text form."""

from onnx import parser


def graph(signature, body, weights="", opset=17):
    header = f'<ir_version: 8, opset_import: ["" : {opset}, "ai.onnx.ml" : 3]>'
    return parser.parse_model(f"{header} g {signature} <{weights}> {{ {body} }}")
