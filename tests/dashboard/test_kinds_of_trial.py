"""Trials that are more than one question with a right or a wrong answer."""

import json
import shutil

import pytest
from playwright.sync_api import expect
from support.agents import calling, turn_of
from support.endpoint import completion, failure
from support.outside import write_agent
from support.workspace import REPOSITORY

from .pages import button, card, open_cell, row, visit

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.usefixtures("any_width")]


def run_example(workspace, name, script):
    shutil.copytree(REPOSITORY / "examples" / name, workspace.root / "suites" / name)
    workspace.endpoint.script = script
    workspace.experiment(name, name)
    workspace.run("run", "--yes")
    return workspace.endpoint.requests


def open_first(page, workspace, experiment, **state):
    visit(page, workspace, experiment, view="grid", **state)
    page.locator(".cell").first.click()
    return page.locator(".transcript")


def test_a_conversation_shows_every_message_in_the_order_sent(page, workspace):
    requests = run_example(workspace, "conversation", lambda sent: f"At {len(sent['messages'])}")
    said = open_first(page, workspace, "conversation", text="Are you sure").locator("pre")
    expect(said.last).to_contain_text("At ")
    *before, _ = said.all_text_contents()
    assert before in [[each["content"] for each in sent["messages"]] for sent in requests]


def test_each_step_of_a_solver_names_its_model(page, workspace):
    workspace.model("customer")
    run_example(workspace, "shop", lambda sent: "[bye]")
    steps = open_first(page, workspace, "shop").locator(".trace > li")
    expect(steps).to_contain_text(["Turn 1mine", "Call 1customer", "Ended"])


def test_a_lost_trial_lists_the_calls_that_it_had_made(page, workspace):
    workspace.doubling(1, execution={"max_attempts": 1})
    workspace.model("inner")
    solver = "solver: {function: 'own.py:solve', max_calls: 2, uses: [inner]}\nscorer:"
    workspace.edit("suites/sums/suite.yaml", "scorer:", solver)
    code = """
from benchlock import Message

def solve(scenario, context):
    first = context.ask([Message.user(scenario.prompt)])
    return [first, context.ask([Message.user("Is that so?")], model="inner")]
"""
    workspace.write("suites/sums/own.py", code)
    down = failure(500, message="On <b>fire</b>")
    workspace.endpoint.script = lambda sent: down if sent["model"] == "inner" else "Surely two"
    workspace.run("run", "--yes", status=3)
    steps = open_first(page, workspace, "sums", text="surely").locator(".trace > li")
    expect(steps).to_contain_text(["Call 1mine", "Call 2inner"])
    expect(steps).to_contain_text(["Surely two", "Is that so?"])
    expect(steps.last.locator(".callout")).to_contain_text("On <b>fire</b>")
    assert "Call 2, to inner" in workspace.run("show", "1").words

    workspace.run("amend", "--withhold", "mine:1", "--reason", "Private")
    workspace.run("view", "--no-open")
    page.reload()
    expect(steps).to_have_count(2)
    expect(page.locator(".transcript")).not_to_contain_text("Surely")


def test_an_image_is_shown_and_published(page, workspace):
    run_example(workspace, "images", lambda sent: "red")
    picture = open_first(page, workspace, "images").get_by_role("img", name="Image 1")
    assert picture.evaluate("(image) => image.decode().then(() => image.naturalWidth)") > 0
    workspace.run("publish")


def test_tool_calls_stand_in_place_of_an_empty_reply(page, workspace):
    call = {"id": "1", "type": "function", "function": {"name": "water", "arguments": '{"a": 1}'}}
    run_example(workspace, "tools", lambda sent: completion(None, "tool_calls", tool_calls=[call]))
    transcript = open_first(page, workspace, "tools")
    expect(transcript.locator(".call pre")).to_have_text('water({"a": 1})')
    expect(transcript).to_contain_text("Tools on offer")
    expect(transcript.locator(".reply")).to_have_count(0)


def test_graded_values_show_in_the_grid_and_decide_a_comparison(page, workspace):
    workspace.doubling(2, models=["terse", "wordy"])
    workspace.edit("suites/sums/suite.yaml", "exact", "f1")
    replies = {"terse": "2 apples", "wordy": "2 big red apples"}
    workspace.endpoint.script = lambda request: replies[request["model"]]
    workspace.run("run", "--yes")
    visit(page, workspace)
    expect(row(card(page, "Planned runs"), "terse").locator(".score")).to_have_text("33.3%")
    expect(card(page, "How to read this page")).to_contain_text("The mean value, from 0 to 1")
    page.get_by_role("link", name="Compare").click()
    expect(button(page, "A better")).to_have_text("A better 1")
    expect(open_cell(page, workspace, "1", "terse")).to_contain_text("0.667")
    expect(row(page, "Double 1").locator(".cell")).to_have_text(["◐0.67", "◐0.40", "✓"])


def test_a_judged_score_is_marked_and_gives_the_judges_reason(page, workspace):
    workspace.doubling(2)
    workspace.model("grader")
    judge = "{name: judge, model: grader, rubric: 'Is it {{ target }}?'}"
    workspace.edit("suites/sums/suite.yaml", "exact", judge)
    verdict = '{"reason": "It is <b>twice</b> that.", "pass": true}'
    workspace.endpoint.script = lambda sent: verdict if sent["model"] == "grader" else "Two"
    workspace.run("run", "--yes")
    visit(page, workspace)
    expect(row(card(page, "Planned runs"), "mine").locator(".score")).to_contain_text("judged")
    expect(card(page, "What is asked")).to_contain_text("The model grader judges each reply")
    dialog = open_cell(page, workspace, "1", "mine")
    expect(dialog.locator(".summary")).to_contain_text("Judged bygrader")
    expect(dialog.locator(".judge pre")).to_have_text(["Is it 2?", "It is <b>twice</b> that."])


@pytest.mark.needs("bwrap")
def test_an_answer_that_was_run_shows_what_it_printed(page, workspace):
    workspace.doubling(1)
    tests = "{name: python_tests, program: 'assert {{ answer }} == {{ target }}, \"odd\"'}"
    workspace.edit("suites/sums/suite.yaml", "exact", tests)
    workspace.endpoint.script = lambda sent: "3"
    workspace.run("run", "--yes")
    transcript = open_first(page, workspace, "sums", text="most recent call")
    expect(transcript.locator("pre").last).to_contain_text("Traceback")


@pytest.mark.needs("bwrap")
def test_an_outside_agent_is_named_and_its_own_tools_read_as_text(page, workspace):
    write_agent(workspace, version="1.2")
    task = {"id": "touch", "intent": "Make a.txt.", "assert": [{"file_exists": "a.txt"}]}
    workspace.write("suites/files/cli-bench.yaml", {"cli": "git", "tasks": [task]})
    replies = [
        calling(json.dumps({"path": "a.txt", "text": "東京\n<b>2</b>"}), name="edit"),
        calling(json.dumps({"command": "exit 3"}), name="bash"),
        "Done.",
    ]
    workspace.endpoint.script = lambda sent: replies[turn_of(sent)]
    workspace.experiment("files", "files", conditions={"own": {"agent": "mine"}})
    workspace.run("run", "--yes")
    steps = open_first(page, workspace, "files").locator(".command")
    expect(page.locator(".summary")).to_contain_text("Agentmine 1.2")
    edit, shell = steps.all()
    said = edit.locator("pre").all_text_contents()
    assert said == ["edit", "a.txt", "東京\n<b>2</b>", "exit 0\nedited"]
    expect(shell.locator(".tag")).to_have_text("exit 3")
