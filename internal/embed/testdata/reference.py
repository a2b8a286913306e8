"""Write reference.jsonl: 200 texts with the vectors that sentence-transformers gives them.

Usage: python reference.py MODEL > reference.jsonl. Vectors are scaled to signed bytes.
Also reports, on standard error, how long the reference takes over a short query.
"""

import base64
import json
import random
import sys
import timeit

from sentence_transformers import SentenceTransformer  # type: ignore[import-not-found]

SHORT_QUERY = "Which port does the staging database listen on?"
SENTENCES = [
    SHORT_QUERY,
    "The release is cut every second Thursday, after the smoke tests pass.",
    "I moved from Oslo to Porto in 2024; I don't miss the winters!",
    "func main() { fmt.Println(a[0] + b_1 * 3 >= 0x1F) } // TODO: ~$|^`",
    "See https://docs.example/v2/guide?lang=en&q=a%20b#top or write to ops@mail.example.",
    "Le café de l'hôtel était déjà fermé à Noël.",
    "Straße, GRÖSSE und Übermaß: İstanbul ǅ ẞ.",
    "Cafe\u0301 nai\u0308ve, with combining marks, and Tiếng Việt có dấu.",
    "Сервер перезапускается каждую ночь в три часа, ёж и йод.",
    "ΟΔΥΣΣΕΥΣ: η βάση δεδομένων είναι αργή.",
    "東京のデータベースは毎晩バックアップされます。",
    "数据库在每天凌晨三点备份\uff0c请勿删除𠀀。",
    "데이터베이스는 매일 밤 백업됩니다.",
    "يتم نسخ قاعدة البيانات احتياطيًا كل ليلة؟",
    "השרת מופעל מחדש בכל לילה",
    "डेटाबेस का हर रात बैकअप लिया जाता है।",
    "ฐานข้อมูลจะถูกสำรองทุกคืน",
    "Shipped 🎉 with the family 👨\u200d👩\u200d👧 ❤\ufe0f 🇵🇹",
    "zero\u200bwidth soft\u00adhyphen no\u00a0break wide\u3000space line\u2028sep next\u0085line",
    "\ufeffTabs\tand\r\nline ends\x00, a bell\x07, \x0b\x0c and \ufffd \ue000 \U000e0041 \u0378x",
    "“Quotes”—dashes… ¿qué? «oui» ½ ™ € ± ∑ ﬁne \uff26\uff55\uff4c\uff4c",
    "[CLS] marks[SEP]in [MASK] text, [sep] and [UNK] [PAD] [unused1] ##ing",
    "pneumonoultramicroscopicsilicovolcanoconiosis " + "x" * 100 + " " + "y" * 101,
    "3.14159, 1,000,000 and 2027-01-02T13:45:00Z; v1.2.3-rc.4",
    "a",
    "",
    " \n ",
]


def texts() -> list[str]:
    rng = random.Random(1)
    mixed = [rng.choice([" ", "\n", ""]).join(rng.sample(SENTENCES[:22], rng.randint(2, 3))) for _ in range(165)]
    mixed = [rng.choice([str.__str__, str.upper, str.title])(text[rng.randrange(20) :]) for text in mixed]
    overlong = [" ".join(rng.choices(SENTENCES, k=24)) for _ in range(8)]
    return SENTENCES + mixed + overlong


def main() -> None:
    model = SentenceTransformer(sys.argv[1], device="cpu")
    for text in texts():
        vector = model.encode(text)
        scaled = (vector * 127 / abs(vector).max()).round().astype("int8")
        print(json.dumps({"text": text, "vector": base64.b64encode(scaled.tobytes()).decode()}))
    seconds = sorted(timeit.repeat(lambda: model.encode(SHORT_QUERY), number=1, repeat=201))
    print(f"short query: median {seconds[100] * 1e3:.2f} ms, best {seconds[0] * 1e3:.2f} ms", file=sys.stderr)


if __name__ == "__main__":
    main()
