from shop import Shop

from benchlock import Message

GOODBYE = "[bye]"
ROLE = (
    "You are a customer, writing to a tea shop. {wish} Write one short message at a time. "
    f"When nothing is left to do, write only {GOODBYE}"
)
MOST_ROUNDS = 5


def solve(scenario, context):
    shop = Shop()
    tools = [shop.find_order, shop.cancel_order, shop.change_address]
    conversation = [Message.user(scenario.prompt)]
    # The customer sees the same talk from the other side, and none of the tools.
    heard = [
        Message.system(ROLE.format(wish=scenario.inputs["wish"])),
        Message.user("How can I help?"),
        Message.assistant(scenario.prompt),
    ]
    conversation += context.act(conversation, tools)
    for _ in range(MOST_ROUNDS):
        heard.append(Message.user(conversation[-1].text or "(silence)"))
        heard.append(line := context.ask(heard, model="customer"))
        if line.text.strip() == GOODBYE:
            break
        conversation.append(Message.user(line.text.replace(GOODBYE, "")))
        conversation += context.act(conversation, tools)
        if GOODBYE in line.text:
            break
    context.note(orders=shop.orders)
    return conversation
