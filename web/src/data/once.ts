import { newKey, Refusal, write } from "./http";
import { saved } from "./saved";

/** A post that may have arrived is repeated with its key, which is saved under `name`, so that it takes effect once. */
export async function postOnce<T>(name: string, path: string, body: unknown): Promise<T> {
  const inDoubt = saved<{ request?: string; key?: string }>(name, {});
  const request = JSON.stringify(body);
  if (inDoubt.value.request !== request) inDoubt.value = { request, key: newKey() };
  try {
    const reply = await write<T>("POST", path, body, inDoubt.value.key);
    inDoubt.value = {};
    return reply;
  } catch (failure) {
    if (failure instanceof Refusal && failure.problem.status < 500) inDoubt.value = {};
    throw failure;
  }
}
