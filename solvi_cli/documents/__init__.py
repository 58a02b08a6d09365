"""The text and pictures of PDF, DOCX, HTML, e-mail, text and image files."""
