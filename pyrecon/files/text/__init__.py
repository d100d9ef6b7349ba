"""Text files: delimited tables and matrices, and the exports of PIV programs and Tecplot."""
