SELECT customers.name, coalesce(sum(orders.cents), 0) AS spent
FROM customers
LEFT JOIN orders ON orders.customer_id = customers.id AND orders.status = 'paid'
GROUP BY customers.id
ORDER BY spent DESC, customers.name;
