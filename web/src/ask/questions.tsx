// The form for an agent's questions. What is filled in is kept until the ask is settled.
import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { saved } from "../data/saved";
import type { Answer, Ask, Question } from "../data/types";
import { Choice } from "../ui/bits";
import { Output } from "../ui/code";
import { TextBox } from "../ui/field";

type Entry = { picked: string[]; text: string };

const entryFor = (ask: Ask, question: Question): Signal<Entry> =>
  saved<Entry>(`ask ${ask.id} ${question.id}`, { picked: [], text: "" });

/** The answers, once every question has one. */
export function answersOf(ask: Ask): Record<string, string[]> | undefined {
  const entries = (ask.questions ?? []).map((question): [string, string[]] => {
    const { picked, text } = entryFor(ask, question).value;
    const labels = question.options.map((option) => option.label).filter((label) => picked.includes(label));
    const own = text.trim() && (question.kind === "multi_select" || labels.length === 0) ? [text.trim()] : [];
    return [question.id, [...labels, ...own]];
  });
  return entries.every(([, values]) => values.length > 0) ? Object.fromEntries(entries) : undefined;
}

type Delivery = NonNullable<Answer["delivery"]>;

/** When the agent reads the answer to a question that it does not wait for. */
export const deliveryOf = (ask: Ask): Signal<Delivery> => saved<Delivery>(`ask ${ask.id} delivery`, "steer");

function WhenRead({ ask, disabled }: { ask: Ask; disabled: boolean }): JSX.Element {
  const delivery = deliveryOf(ask);
  return (
    <fieldset class="question" disabled={disabled}>
      <Choice
        legend="The agent does not wait. Your answer can"
        value={ask.answer?.delivery ?? delivery.value}
        onChange={(chosen) => (delivery.value = chosen as Delivery)}
        options={[
          ["steer", "Steer this turn"],
          ["queue", "Queue for the next"],
        ]}
      />
    </fieldset>
  );
}

export function Questions({ ask, disabled }: { ask: Ask; disabled: boolean }): JSX.Element {
  return (
    <>
      {ask.questions?.map((question) => (
        <OneQuestion key={question.id} ask={ask} question={question} disabled={disabled} />
      ))}
      {ask.async && <WhenRead ask={ask} disabled={disabled} />}
    </>
  );
}

function OneQuestion({ ask, question, disabled }: { ask: Ask; question: Question; disabled: boolean }): JSX.Element {
  const entry = entryFor(ask, question);
  const many = question.kind === "multi_select";
  // A settled form shows the answer that won, whoever gave it.
  const won = ask.answer?.answers?.[question.id];
  const own = (value: string): boolean => !question.options.some((option) => option.label === value);
  const { picked, text } = won ? { picked: won, text: won.filter(own).join(", ") } : entry.value;
  // Only one of the two is sent, so only that is shown.
  const setAside = !many && !won && picked.length > 0 && text !== "";
  const toggle = (label: string): void => {
    const others = many ? picked.filter((other) => other !== label) : [];
    entry.value = { text, picked: many && picked.includes(label) ? others : [...others, label] };
  };

  return (
    <fieldset class="question" disabled={disabled}>
      <legend>
        <bdi>{question.prompt}</bdi>
        {many && <small> Pick any.</small>}
      </legend>
      {question.options.map((option) => (
        <div key={option.id} class="option">
          <label>
            <input
              type={many ? "checkbox" : "radio"}
              name={`${ask.id} ${question.id}`}
              checked={picked.includes(option.label)}
              onChange={() => toggle(option.label)}
            />
            <span>
              <bdi>{option.label}</bdi>
              {option.description && <small>{option.description}</small>}
            </span>
          </label>
          {option.preview && <Output text={option.preview} />}
        </div>
      ))}
      {(question.allow_text || question.kind === "free_text") && (
        <TextBox
          label={`Your own answer to: ${question.prompt}`}
          placeholder={question.options.length > 0 ? "Something else…" : "Your answer"}
          value={setAside ? "" : text}
          onInput={(typed) => (entry.value = { picked: many ? picked : [], text: typed })}
        />
      )}
      {setAside && (
        <button type="button" class="button small bare" onClick={() => (entry.value = { picked: [], text })}>
          Back to what you wrote
        </button>
      )}
    </fieldset>
  );
}
