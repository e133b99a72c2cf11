"""What the features' routers share: request bodies, error replies and the OpenAPI document."""
