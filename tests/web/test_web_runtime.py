"""What a page can do with an exported module, and how it is told of mistakes."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tensel as ts
from support import iota, random_array
from test_blur import reference as box_blur

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples/web"


@pytest.fixture(scope="module")
def scale(browser):
    return browser.export(
        ts.compile(lambda x, k: x * k, {0: (0,)}), [np.zeros((4, 2), np.int16), 3], name="scale"
    )


@pytest.fixture(scope="module")
def blur(browser):
    folder = browser.folder / "example"
    subprocess.run([sys.executable, EXAMPLE / "export.py", folder], check=True)
    shutil.copy(EXAMPLE / "index.html", folder)
    return "/example/blur.js"


@pytest.fixture(scope="module")
def same(browser):
    return browser.export(ts.compile(lambda image: image, {0: (0, 1)}), [np.zeros((4, 4, 4), np.uint8)])


def test_webgpu_comes_first_and_webgl2_serves_without_it(browser, scale):
    script = """async ({ module }) => {
        const { load } = await import(module);
        const first = await load();
        navigator.gpu.requestAdapter = async () => null;
        const [second, error] = [await load(), await errorOf(() => load({ backend: "webgpu" }))];
        delete navigator.gpu.requestAdapter;
        return [first, second].map((program) => (program.dispose(), program.backend)).concat(error);
    }"""
    first, second, error = browser.evaluate(script, module=scale)
    assert (first, second) == ("webgpu", "webgl2")
    assert "scale: webgpu is not available" in error


def test_results_stay_on_the_gpu_and_memory_serves_again(browser, backend, scale):
    script = """async ({ module, backend }) => {
        const [program, other] = [await open(module, backend), await open(module, backend)];
        const kept = program.upload("x", new Int16Array([9, 1, 2, 3, 4]).subarray(1));
        const memories = new Set();
        let x = program.run({ x: kept, k: 1 }).output;
        for (let i = 0; i < 41; i++) {
            const { output } = (i % 2 ? program : other).run({ x, k: -1 });
            x.dispose();
            memories.add((x = output).memory);
        }
        const reading = x.read();
        x.dispose();
        program.run({ x: kept, k: 0 });
        return [[...(await reading)], [...(await kept.read())], x.shape, memories.size < 5];
    }"""
    results = browser.evaluate(script, module=scale, backend=backend)
    assert results == [[-1, -2, -3, -4], [1, 2, 3, 4], [2, 2], True]


WRONG_CALLS = {
    "program.run({ k: 1 })": 'TypeError: scale: input "x" is missing',
    "program.run({ x, k: 1, z: 1 })": 'TypeError: scale: input "z" is not known',
    "program.run({ x: new Float32Array(4), k: 1 })": 'input "x" must be a Int16Array',
    "program.run({ x: [1, 2], k: 1 })": 'input "x" must be a Int16Array',
    "program.run({ x: 5, k: 1 })": 'input "x" must be a Int16Array',
    "program.run({ x: new Int16Array(5), k: 1 })": "RangeError",
    "program.run({ x: new Int16Array(0), k: 1 })": "in steps of 1 on axis 0, not 0",
    "program.run({ x: { data: x, shape: [3, 2] }, k: 1 })": "has 4 elements, not [3,2]",
    "program.run({ x: { data: x, shape: [1, 4] }, k: 1 })": "must be [any,2], not [1,4]",
    "program.run({ x, k: '1' })": 'input "k" must be a number',
    "program.run({ x, k: Math.abs })": 'input "k" must be a number',
    "program.run({ x, k: 0.5 })": "must be an integer from -32768 to 32767, not 0.5",
    "program.run({ x, k: 40000 })": "must be an integer from -32768 to 32767, not 40000",
    "program.upload('k', x)": 'input "k" is not known',
    "program.run({ x: stranger.upload('x', x), k: 1 })": 'input "x" is on another device',
    "program.run({ x: gone, k: 1 })": 'input "x" was disposed',
    "gone.read()": "the tensor was disposed",
    "(program.dispose(), program.run({ x, k: 1 }))": "the program was disposed",
}


def test_wrong_calls_name_their_cause(browser, scale):
    script = """async ({ module, calls }) => {
        const [program, stranger] = [await open(module, "webgl2"), await open(module, "webgpu")];
        const x = new Int16Array(4);
        const gone = program.upload("x", x);
        gone.dispose();
        gone.dispose();
        const errors = [];
        for (const call of calls) errors.push(await errorOf(() => eval(call)));
        return errors;
    }"""
    errors = browser.evaluate(script, module=scale, calls=list(WRONG_CALLS))
    for (call, expected), error in zip(WRONG_CALLS.items(), errors, strict=True):
        assert expected in error, call


def test_lost_context_rejects_reads_and_calls(browser, backend, scale):
    script = """async ({ module, backend }) => {
        const program = await (await import(module)).load({ backend });
        const call = () => program.run({ x: new Int16Array(4), k: 1 });
        const reading = call().output.read();
        if (backend == "webgpu") program.device.destroy();
        else program.device.getExtension("WEBGL_lose_context").loseContext();
        return [await errorOf(() => reading), await errorOf(call), await errorOf(program.dispose)];
    }"""
    reading, calling, disposing = browser.evaluate(script, module=scale, backend=backend)
    assert f"the {backend} context was lost" in reading
    assert f"the {backend} context was lost" in calling
    assert disposing == "no error"


def test_programs_of_different_sizes_use_each_others_tensors(browser, backend):
    x = iota(37, 131)
    modules = [
        browser.export(lambda x: x + 1, [x]),
        browser.export(lambda x: ts.sum(ts.sort(ts.tile(x, (40, 1, 1)), axis=0), axis=0), [x]),
        browser.export(ts.compile(lambda x: x[::-1] * 1, {0: (0,)}), [x]),
    ]
    script = """async ({ modules, backend, shape }) => {
        const programs = [];
        for (const module of modules) programs.push(await open(module, backend));
        let x = { data: Float32Array.from({ length: shape[0] * shape[1] }, (_, i) => i), shape };
        for (const program of [...programs, programs[0]]) x = program.run({ x }).output;
        return [...(await x.read())];
    }"""
    result = browser.evaluate(script, modules=modules, backend=backend, shape=x.shape)
    np.testing.assert_array_equal(np.reshape(result, x.shape), (x[::-1] + 1) * 40 + 1)


def test_weights_of_another_export_are_refused(browser):
    weight = ts.asarray(iota(8))
    module = browser.export(lambda x: x + weight, [iota(8)])
    other = browser.export(lambda x: x + ts.asarray(-iota(8)), [iota(8)]).replace(".js", ".bin")
    script = """({ module, other }) => Promise.all([new ArrayBuffer(16), "/absent.bin", other].map(
        (weights) => errorOf(() => open(module, "webgl2", { weights }))))"""
    short, absent, stale = browser.evaluate(script, module=module, other=other)
    assert "the weights have 16 bytes, not 36" in short
    assert "the weights have other values" in stale
    assert "cannot fetch /absent.bin: status 404" in absent


def test_every_kind_of_image_arrives_upright_and_is_drawn_so(browser, backend, same):
    pixels = random_array(np.random.default_rng(2), (3, 5, 4), ts.uint8)
    pixels[..., 3] = 255
    pixels[0, 0] = 255, 0, 0, 128
    script = """async ({ module, backend, pixels }) => {
        const program = await open(module, backend);
        const data = new ImageData(Uint8ClampedArray.from(pixels), 5, 3);
        const canvas = document.createElement("canvas");
        Object.assign(canvas, { width: 5, height: 3 }).getContext("2d").putImageData(data, 0, 0);
        const element = Object.assign(new Image(99, 99), { src: canvas.toDataURL() });
        await element.decode();
        const frame = new VideoFrame(canvas, { timestamp: 0 });
        const results = {};
        for (const image of [data, canvas, element, await createImageBitmap(canvas), frame]) {
            const { output } = program.run({ image });
            results[image.constructor.name] = [...(await output.read())];
        }
        frame.close();
        const screen = document.createElement("canvas");
        program.run({ image: data }).output.draw(screen);
        results.drawn = [...screen.getContext("2d").getImageData(0, 0, screen.width, screen.height).data];
        return [results, await errorOf(() => program.run({ image: new Image() }))];
    }"""
    results, error = browser.evaluate(script, module=same, backend=backend, pixels=pixels.ravel().tolist())
    assert results == dict.fromkeys(results, pixels.ravel().tolist())
    assert len(results) == 6
    assert "is an image that has not loaded" in error


def test_a_playing_video_arrives_upright(browser, backend, same):
    script = """async ({ module, backend }) => {
        const program = await open(module, backend);
        const canvas = Object.assign(document.createElement("canvas"), { width: 16, height: 8 });
        const context = canvas.getContext("2d", { alpha: false });
        const video = Object.assign(document.createElement("video"), { muted: true, width: 99 });
        const early = await errorOf(() => program.run({ image: video }));
        video.srcObject = canvas.captureStream();
        context.fillStyle = "white";
        const painting = setInterval(() => context.fillRect(0, 0, 16, 4), 20);
        await video.play();
        await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
        const { output } = program.run({ image: video });
        clearInterval(painting);
        video.srcObject.getTracks()[0].stop();
        const pixels = await output.read();
        return [early, output.shape, pixels[0], pixels.at(-2)];
    }"""
    early, shape, top, bottom = browser.evaluate(script, module=same, backend=backend)
    assert "is an image that has not loaded" in early
    assert shape == [8, 16, 4]
    assert top > 245
    assert bottom < 10


def test_draw_reports_a_failed_index_check(browser, backend):
    # With weights and random numbers too, the minifier meets most of the runtime at once.
    palette = ts.asarray(np.full((2, 4), 255, np.uint8))
    module = browser.export(
        lambda image, k: (palette[image[..., 0] + k], ts.random.random(2)), [np.zeros((1, 1, 4), np.uint8), 0]
    )
    script = """async ({ module, backend }) => {
        const program = await open(module, backend);
        const [image, canvas] = [new ImageData(1, 1), new OffscreenCanvas(1, 1)];
        const draw = (k) => program.run({ image, k }).output0.draw(canvas);
        return [await errorOf(() => draw(1)), await errorOf(() => draw(7))];
    }"""
    right, wrong = browser.evaluate(script, module=module, backend=backend)
    assert right == "no error"
    assert wrong.startswith("RangeError")
    assert "7" in wrong


def test_blur_takes_any_size_and_radius(browser, backend, blur):
    rng = np.random.default_rng(3)
    cases = [((70, 131), 0), ((70, 131), 7), ((130, 90), 100), ((1, 1), 3), ((1, 40), 2), ((33, 1), 30)]
    calls = [{"image": random_array(rng, (*shape, 4), ts.uint8), "radius": radius} for shape, radius in cases]
    for call, [result] in zip(calls, browser.run(blur, backend, calls), strict=True):
        np.testing.assert_array_equal(result, box_blur(**call, alpha=True))
    with pytest.raises(RuntimeError, match="must be an integer from 0 to 100, not 101"):
        browser.run(blur, backend, [{**calls[0], "radius": 101}])


def test_blur_example_is_under_ten_kilobytes(browser, blur):
    assert len(gzip.compress((browser.folder / blur[1:]).read_bytes())) < 10_000


def test_example_page_blurs_a_photo_on_both_back_ends(browser, blur, tmp_path):
    photo = random_array(np.random.default_rng(4), (24, 40, 3), ts.uint8)
    Image.fromarray(photo).save(tmp_path / "photo.png")
    script = """async ({ browser, origin }, { photo }) => {
        const page = await browser.newPage();
        await page.goto(origin + "/example/index.html");
        const shown = [];
        const afterFrame = async (act) => {
            await page.evaluate(() => (document.querySelector("#time").value = ""));
            await act();
            await page.locator("#time", { hasText: "ms" }).waitFor({ timeout: 120_000 });
        };
        const look = () => page.evaluate(() => [
            document.querySelector(":checked").value,
            [...document.querySelector("canvas").getContext("2d").getImageData(0, 0, 40, 24).data],
        ]);
        await page.locator("#time", { hasText: "ms" }).waitFor({ timeout: 120_000 });
        await afterFrame(() => page.setInputFiles("#file", photo));
        await afterFrame(() => page.fill("#radius", "3"));
        shown.push(await look());
        await afterFrame(() => page.check("[value=webgl2]"));
        shown.push(await look());
        await page.close();
        return shown;
    }"""
    expected = np.dstack([box_blur(photo, 3, False), np.full((24, 40), 255)]).ravel().tolist()
    assert browser.drive(script, photo=str(tmp_path / "photo.png")) == [
        ["webgpu", expected],
        ["webgl2", expected],
    ]


NAMES = ['"};throw 1;//', "</script>\n\\", "__proto__", "é😀 */ ${x}", "`<!--<script>\u2028", "class"]


def test_names_stay_text(browser):
    examples = dict.fromkeys(NAMES, iota(2))
    module = browser.export(lambda *xs: [x + 1 for x in xs], examples, outputs=NAMES, name="a b'\"")
    script = """async ({ module, names }) => {
        const inputs = Object.fromEntries(names.map((name, i) => [name, new Float32Array([i, i])]));
        const outputs = Object.entries((await open(module, "webgl2")).run(inputs));
        return Promise.all(outputs.map(async ([name, tensor]) => [name, (await tensor.read())[0]]));
    }"""
    text = (browser.folder / module[1:]).read_text()
    assert "</script" not in text
    assert "<!--" not in text
    assert browser.evaluate(script, module=module, names=NAMES) == [
        [name, i + 1] for i, name in enumerate(NAMES)
    ]


def test_declarations_accept_right_calls_and_refuse_wrong_ones(node, tmp_path):
    examples = {"image": np.zeros((2, 2, 4), np.uint8), NAMES[0]: 1.0, NAMES[3]: iota(3)}
    ts.export_web(lambda a, b, c: (a, b * c), tmp_path, examples, outputs=["picture", NAMES[1]])
    (tmp_path / "use.ts").write_text(
        r"""import { load } from "./program.js";
        export async function use(canvas: HTMLCanvasElement): Promise<Float32Array> {
            const program = await load({ backend: "webgl2" });
            const rest = { '"};throw 1;//': 2, "é😀 */ ${x}": new Float32Array(3) };
            program.run({ image: program.upload("image", canvas), ...rest }).picture.draw(canvas);
            // @ts-expect-error
            program.run({ image: new Float32Array(16), ...rest });
            // @ts-expect-error
            program.run({ image: canvas });
            return program.run({ image: canvas, ...rest })["</script>\n\\"].read();
        }"""
    )
    options = [
        "--noEmit",
        "--strict",
        "--skipDefaultLibCheck",
        "--target",
        "es2022",
        "--moduleResolution",
        "bundler",
    ]
    subprocess.run(
        [node, HERE / "node_modules/typescript/bin/tsc", *options, "use.ts"], cwd=tmp_path, check=True
    )
