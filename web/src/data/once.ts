import { newKey, Refusal } from "./http";
import { saved } from "./saved";

/** A post that may have arrived is repeated with its key, which is saved under `name`, so that it takes effect once. */
export async function postOnce<T>(name: string, body: unknown, post: (key?: string) => Promise<T>): Promise<T> {
  const inDoubt = saved<{ request?: string; key?: string }>(name, {});
  const request = JSON.stringify(body);
  if (inDoubt.value.request !== request) inDoubt.value = { request, key: newKey() };
  try {
    const reply = await post(inDoubt.value.key);
    inDoubt.value = {};
    return reply;
  } catch (failure) {
    if (failure instanceof Refusal && failure.problem.status < 500) inDoubt.value = {};
    throw failure;
  }
}
