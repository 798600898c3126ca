"""The hosts of OpenCode's best-known providers. Any other provider's host goes in `allowedDomains`."""

from collections.abc import Mapping

from paperclip.adapters.clis.clouds import azure_hosts, bedrock_hosts, vertex_hosts
from paperclip.adapters.clis.setup import servers_in

HOSTS = {
    "alibaba": "dashscope-intl.aliyuncs.com",
    "anthropic": "api.anthropic.com",
    "baseten": "inference.baseten.co",
    "cerebras": "api.cerebras.ai",
    "cloudflare-workers-ai": "api.cloudflare.com",
    "cohere": "api.cohere.com",
    "deepinfra": "api.deepinfra.com",
    "deepseek": "api.deepseek.com",
    "fireworks-ai": "api.fireworks.ai",
    "github-copilot": "*.githubcopilot.com",
    "google": "generativelanguage.googleapis.com",
    "groq": "api.groq.com",
    "huggingface": "router.huggingface.co",
    "lmstudio": "127.0.0.1:1234",
    "minimax": "api.minimax.io",
    "minimax-coding-plan": "api.minimax.io",
    "mistral": "api.mistral.ai",
    "moonshotai": "api.moonshot.ai",
    "nebius": "api.tokenfactory.nebius.com",
    "nvidia": "integrate.api.nvidia.com",
    "ollama-cloud": "ollama.com",
    "opencode": "opencode.ai",
    "opencode-go": "opencode.ai",
    "openrouter": "openrouter.ai",
    "perplexity": "api.perplexity.ai",
    "togetherai": "api.together.xyz",
    "vercel": "ai-gateway.vercel.sh",
    "xai": "api.x.ai",
    "zai": "api.z.ai",
    "zai-coding-plan": "api.z.ai",
}


def provider_hosts(provider: str, env: Mapping[str, str]) -> list[str]:
    match provider:
        case "openai":
            return ["api.openai.com", "chatgpt.com", *servers_in(env, "OPENAI_BASE_URL")]
        case "anthropic":
            return [HOSTS[provider], *servers_in(env, "ANTHROPIC_BASE_URL")]
        case "amazon-bedrock":
            return bedrock_hosts(env)
        case "azure":
            return azure_hosts(env.get("AZURE_RESOURCE_NAME"))
        case "google-vertex" | "google-vertex-anthropic":
            names = ("GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION", "VERTEX_LOCATION")
            return vertex_hosts("us-central1", *map(env.get, names))
    return [HOSTS[provider]] if provider in HOSTS else []
