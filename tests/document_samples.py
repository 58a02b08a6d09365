"""Small documents, made when a test needs them."""

import io

from PIL import Image, ImageDraw

SCAN = "<scan>"  # as a line of a page: a picture of writing, over the whole page


def picture(kind="JPEG", paper="white", size=(600, 800)):
    image = Image.new("L", size, paper)
    for top in range(100, 700, 25):
        ImageDraw.Draw(image).text((70, top), "The supplier pays a penalty. " * 2, font_size=16)
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


def pdf(*pages, paper="white", top=780, mode=0):
    """Each page is its lines, from `top` down. `mode` 3 makes text invisible, as OCR does."""
    scan = picture(paper=paper)
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        _stream(
            scan,
            "/Subtype/Image/Width 600/Height 800/ColorSpace/DeviceGray/BitsPerComponent 8"
            "/Filter/DCTDecode",
        ),
    ]
    for page in pages:
        lines = "".join(f"({line}) Tj T* " for line in page.splitlines() if line != SCAN)
        drawn = "q 595 0 0 842 0 0 cm /I Do Q " * (SCAN in page)
        drawn += f"BT /F 10 Tf {mode} Tr 13 TL 60 {top} Td {lines}ET"
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents %d 0 R"
            b"/Resources<</Font<</F 3 0 R>>/XObject<</I 4 0 R>>>>>>" % (len(objects) + 2)
        )
        objects.append(_stream(drawn.encode("cp1252")))
    file, index = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    trailer = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n"
    return file + index + trailer % (len(objects) + 1, len(file))


def _stream(data, keys=""):
    return b"<<%s/Length %d>>\nstream\n%s\nendstream" % (keys.encode(), len(data), data)
