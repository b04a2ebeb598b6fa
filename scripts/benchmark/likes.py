"""Likes on one row of the example's database, directly and through Levee. Both ways wait for the disk."""

import asyncio
import json
import re
import time

from example.postgres import Postgres, output_of, program
from example.stack import start_site

from . import wrk
from .client import connect
from .contenders import Levee, Ports, Proxy
from .lab import Lab, Void
from .row import Figures, Plan

LIKES = "/posts/1/likes"


async def likes(lab: Lab, levee: Levee, plan: Plan) -> Figures:
    site, seconds = await start_site(lab), 3 * plan.seconds
    database = site.database
    direct_rate = await update_directly(lab, database, seconds)

    proxy = await site.start_proxy(lab, levee.program, Ports())
    expected = await likes_in(database) + 1
    await proxy.process.until(lambda: takes_a_like(proxy))
    started = time.monotonic()
    summary = json.loads(await wrk.run("wrk_likes.lua", proxy.port, LIKES, seconds, seconds + 2, cpu=None))
    if summary["refused"] or not summary["accepted"]:
        raise Void(f"not every like got 202: {summary}")
    expected += summary["accepted"]

    while await likes_in(database) < expected and time.monotonic() < started + seconds + 20:
        await asyncio.sleep(0.2)
    await asyncio.sleep(2)  # For a flush too many to show.
    rate = summary["accepted"] / summary["seconds"]
    return {
        "direct UPDATEs a second": round(direct_rate),
        "likes a second through Levee": round(rate),
        "ratio": rate / direct_rate,
        "likes in the row, less those accepted": await likes_in(database) - expected,
        "transactions a second": int(await database.query("SELECT count(*) FROM flushes")) / seconds,
    }


async def update_directly(lab: Lab, database: Postgres, seconds: int) -> float:
    script = lab.folder("pgbench") / "like.sql"
    script.write_text("UPDATE posts SET likes = likes + 1 WHERE id = 1;")
    report = await output_of(
        program("pgbench"), "--no-vacuum", "--protocol=prepared", f"--client={wrk.CONNECTIONS}",
        f"--time={seconds}", f"--file={script}", database.conninfo)
    if not (match := re.search(r"^tps = ([\d.]+)", report, re.MULTILINE)):
        raise Void(f"pgbench gave no rate: {report}")
    return float(match[1])


async def takes_a_like(proxy: Proxy) -> bool:
    async with connect(proxy.port) as connection:
        return (await connection.post(LIKES)).status == 202


async def likes_in(database: Postgres) -> int:
    return int(await database.query("SELECT likes FROM posts WHERE id = 1"))
