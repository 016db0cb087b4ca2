"""What an agent may ask of each API.

Fields are let through by name, because servers keep adding ones that choose another model, ask
for more output or run a tool on the provider's side.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Format:
    base_path: str
    """What the vendor's SDK expects its base URL to end in."""
    path: str
    """A pattern for the path of a model call."""
    conversation: str
    fields: str
    """Those that pass, beside the conversation and the tools, with spaces between."""
    within: Mapping[str, str] = field(default_factory=dict)
    """The same for a field that holds others."""
    own_tools: str
    """A pattern for the types of tool that the agent runs itself."""


FORMATS: Mapping[str, Format] = {
    "openai": Format(
        base_path="/v1",
        path=r".*/chat/completions",
        conversation="messages",
        fields="tool_choice parallel_tool_calls response_format temperature top_p seed stop "
        "frequency_penalty presence_penalty reasoning_effort verbosity prompt_cache_key",
        own_tools="function",
    ),
    "openai-responses": Format(
        base_path="/v1",
        path=r".*/responses",
        conversation="input",
        fields="instructions tool_choice parallel_tool_calls text temperature top_p reasoning "
        "include store truncation prompt_cache_key",
        within={"reasoning": "effort summary context"},
        own_tools="function|custom|namespace|local_shell|apply_patch",
    ),
    "anthropic": Format(
        base_path="",
        path=r".*/messages",
        conversation="messages",
        fields="system tool_choice stop_sequences thinking output_config cache_control",
        own_tools=r"custom|(bash|text_editor|memory)_\d+",
    ),
    "gemini": Format(
        base_path="",
        path=r".*/models/.+:(generateContent|streamGenerateContent)",
        conversation="contents",
        fields="systemInstruction system_instruction toolConfig tool_config safetySettings "
        "generationConfig",
        within={
            "generationConfig": "temperature topP topK seed stopSequences thinkingConfig "
            "responseMimeType responseSchema responseJsonSchema"
        },
        own_tools="functionDeclarations|function_declarations",
    ),
}
