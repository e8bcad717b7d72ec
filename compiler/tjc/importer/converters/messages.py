"""tDie, tWarn, tMsgBox, tAssert, the catchers, meters and chronometers."""

from tjc.components.catchers import CATCHERS, CAUGHT_COLUMNS
from tjc.importer import java
from tjc.importer.converters.action_settings import gives_fixed
from tjc.importer.draft import Draft
from tjc.importer.java.conversions import revealed
from tjc.importer.registry import converts
from tjc.importer.values import Untranslatable, Value
from tjc.syntax import nodes

_BUTTONS = {
    "1": ["OK", "Cancel"],
    "2": ["Abort", "Retry", "Ignore"],
    "3": ["Yes", "No", "Cancel"],
    "4": ["Yes", "No"],
    "5": ["Retry", "Cancel"],
}
_QUESTION = "6"
# Each tick of a catcher, and the types of event that it stands for.
_TICKS = {
    "tLogCatcher": {
        "CATCH_JAVA_EXCEPTION": ["Exception"],
        "CATCH_TDIE": ["tDie"],
        "CATCH_TWARN": ["tWarn"],
    },
    "tAssertCatcher": {
        "CATCH_TASSERT": ["tAssert"],
        "CATCH_JAVA_EXCEPTION": ["Exception"],
    },
}


def _message(draft: Draft, name: str = "MESSAGE") -> Value | str:
    value = draft.value(name, None)
    return "" if not value else value if value.type == "String" else java.as_text(value)


def _priority(draft: Draft) -> int | None:
    """Only a catcher, or an expression, ever sees it."""
    job, text = draft.job, draft.text("PRIORITY")
    is_seen = job.has("tLogCatcher") or "_PRIORITY" in job.process.java
    return int(text) if is_seen and text.isdecimal() else None


@converts("tDie", variables={"DIE_MESSAGES": "DIE_MESSAGE"})
def _die(draft: Draft) -> None:
    given = draft.value("CODE", "Integer")
    code: object = given
    if given and isinstance(known := given.constant, int):
        code = known % 256
        if code != known:
            draft.differs(
                "tDie's code is cut to the 8 bits of an exit status, also for a parent job."
            )
    draft.add(
        "tDie",
        message=_message(draft),
        code=code or None,
        priority=_priority(draft),
        exit_zero=code == 0,
    )
    if draft.flag("EXIT_JVM"):
        draft.differs(
            "After a tDie that halted the JVM, error links, tPostjob and a parent job now still run."
        )
    elif draft.job.has("tPostjob"):
        draft.differs(
            "tDie's code is the exit status even after tPostjob; Talend exited with 1."
        )


@converts("tWarn")
def _warn(draft: Draft) -> None:
    code = draft.value("CODE", "Integer")
    draft.add("tWarn", message=_message(draft), code=code, priority=_priority(draft))


@converts("tMsgBox")
def _message_box(draft: Draft) -> None:
    buttons, message = draft.text("BUTTONS", "0"), _message(draft)
    if not draft.job.state.is_read(draft.component, "RESULT"):
        draft.add("tMsgBox", message=message)
        draft.differs("tMsgBox prints its message, and doesn't wait.")
        return
    draft.differs("tMsgBox asks on standard input, and not in a window.")
    if buttons != _QUESTION:
        if buttons not in _BUTTONS:
            raise Untranslatable("the RESULT of a tMsgBox with one button")
        draft.add("tMsgBox", message=message, choices=_BUTTONS[buttons])
    elif draft.flag("ANSWER_MASK"):
        raise Untranslatable("a tMsgBox that asks for a password")
    else:
        draft.add("tMsgBox", message=_message(draft, "QUESTION_LABEL"), ask=True)


@converts("tAssert")
def _assert(draft: Draft) -> None:
    draft.add(
        "tAssert",
        condition=draft.value("EXPRESSION", "Boolean") or True,
        description=_message(draft, "DESCRIPTION"),
        die_on_error=False,
    )


@converts(
    "|".join(CATCHERS), ignores=["CATCH_TACTIONFAILURE", "GET_ORIGINAL_EXCEPTION"]
)
def _catcher(draft: Draft) -> None:
    kind, job = draft.component.kind, draft.job
    ticks = _TICKS.get(kind, {})
    types = [
        it for tick, each in ticks.items() if draft.flag(tick, True) for it in each
    ]
    if ticks and not types:
        raise Untranslatable("a catcher that catches nothing")
    ours = CAUGHT_COLUMNS[kind]
    has_failures = kind == "tLogCatcher" and "Exception" in types
    has_id = any(it.name == "job_repository_id" for it in ours)
    draft.add(
        kind,
        types=types or None,
        exception_type="Java Exception" if has_failures else None,
        project=job.project.name,
        job_repository_id=job.process.item.id if has_id else None,
    )
    gives_fixed(draft, ours)
    if "Exception" in types:
        draft.differs("A catcher gets our messages for failures, and not Java's.")


@converts("tFlowMeter")
def _meter(draft: Draft) -> None:
    if draft.text("ABSOLUTE", "Absolute") != "Absolute" or draft.table("THRESHLODS"):
        draft.differs("tFlowMeterCatcher's `reference` and `thresholds` are empty.")
    is_own = not draft.flag("USEROWLABEL", True)
    draft.add(
        "tFlowMeter",
        label=draft.value("METTERLABEL") if is_own else draft.inputs[0].name,
    )


@converts("tChronometerStart")
def _start(draft: Draft) -> None:
    draft.add("tChronometerStart")


@converts("tChronometerStop")
def _stop(draft: Draft) -> None:
    draft.read.update(
        ("SINCE_BEGINNING", "DISPLAY_COMPONENT_NAME", "DISPLAY_READABLE_DURATION")
    )
    since = None
    if draft.flag("SINCE_STARTER"):
        if draft.text("STARTER") not in draft.job.names:
            raise Untranslatable("a tChronometerStop whose start is missing")
        since = nodes.name(draft.job.names[draft.text("STARTER")])
    caption, prints = draft.value("CAPTION"), draft.flag("DISPLAY", True)
    has_caption = caption and caption.constant != "" and prints
    draft.add(
        "tChronometerStop",
        since=since,
        print=prints,
        caption=revealed(caption) if caption and has_caption else None,
    )
