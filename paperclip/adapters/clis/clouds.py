"""The hosts at which the large clouds serve models and issue tokens. Several CLIs can use each of them."""

from collections.abc import Mapping

from paperclip.adapters.clis.setup import servers_in

GOOGLE_TOKEN_HOSTS = ("oauth2.googleapis.com", "www.googleapis.com", "sts.googleapis.com")


def bedrock_hosts(env: Mapping[str, str]) -> list[str]:
    region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or "us-east-1"
    hosts = [f"{service}.{region}.amazonaws.com" for service in ("bedrock-runtime", "bedrock", "sts")]
    return [*hosts, *servers_in(env, "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")]


def vertex_hosts(*regions: str | None) -> list[str]:
    names = ("{}-aiplatform.googleapis.com", "aiplatform.{}.rep.googleapis.com")
    regional = [name.format(region) for region in regions if region for name in names]
    return ["aiplatform.googleapis.com", *regional, *GOOGLE_TOKEN_HOSTS]


def azure_hosts(resource: str | None) -> list[str]:
    domains = ("services.ai.azure.com", "openai.azure.com") if resource else ()
    return ["login.microsoftonline.com", *(f"{resource}.{domain}" for domain in domains)]
