SELECT CustomerID AS user, StockCode AS item, Quantity AS count, InvoiceDate AS time
FROM 'invoices.csv'
JOIN 'invoice_lines.csv' USING (InvoiceNo)
WHERE InvoiceDate >= '2026-03-01' AND InvoiceDate < '2026-06-01'
