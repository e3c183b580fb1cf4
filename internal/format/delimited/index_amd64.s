//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// These are indexPortable in assembly. They differ only in how they turn the
// wanted cuts of a word into positions.

#define MARKS  SI  // the current word's marks
#define BASE   R8  // the position of its first byte
#define CUTS   R9  // its cuts that are still to be counted
#define CELL   R10 // the cells of this record so far
#define OUT    DI  // where the next edge goes
#define ROW    R11
#define WANTED R12
#define LAST   R13 // the last index of WANTED
#define LEFT   R14 // records still to do
#define STRIDE R15 // in bytes

// START loads the job at AX, and leaves in DX the position before its first record.
#define START \
	MOVQ  indexJob_count(AX), LEFT;      \
	MOVQ  indexJob_wanted(AX), WANTED;   \
	MOVQ  (indexJob_wanted+8)(AX), LAST; \
	DECQ  LAST;                          \
	MOVQ  indexJob_rows(AX), ROW;        \
	MOVQ  indexJob_stride(AX), STRIDE;   \
	SHLQ  $2, STRIDE;                    \
	MOVQ  indexJob_from(AX), CX;         \
	MOVQ  CX, BASE;                      \
	ANDQ  $-64, BASE;                    \
	MOVQ  CX, MARKS;                     \
	SHRQ  $6, MARKS;                     \
	IMULQ $marks__size, MARKS;           \
	ADDQ  indexJob_marks(AX), MARKS;     \
	MOVQ  $-1, CUTS;                     \
	SHLXQ CX, CUTS, CUTS;                \
	ANDQ  marks_cuts(MARKS), CUTS;       \
	LEAQ  -1(CX), DX

// OPEN starts a row for the record after DX, and leaves in BX the line ends that
// remain in the word.
#define OPEN \
	MOVL DX, (const_rowEdges*4)(ROW);    \
	LEAQ (const_rowEdges*4+4)(ROW), OUT; \
	XORL CELL, CELL;                     \
	MOVQ marks_ends(MARKS), BX;          \
	ANDQ CUTS, BX

// CHOOSE counts the cuts in own, and leaves the wanted ones in AX and the next
// OUT in CX. PDEP deals the wanted bits out to the cuts, so the others cost nothing.
#define CHOOSE(own) \
	MOVQ    CELL, AX;           \
	CMPQ    AX, LAST;           \
	CMOVQHI LAST, AX;           \
	MOVQ    (WANTED)(AX*8), AX; \
	PDEPQ   own, AX, AX;        \
	POPCNTQ own, DX;            \
	ADDQ    DX, CELL;           \
	POPCNTQ AX, CX;             \
	LEAQ    (OUT)(CX*4), CX

// ADVANCE moves to the next word, and tests its line ends in BX.
#define ADVANCE \
	ADDQ  $marks__size, MARKS;     \
	ADDQ  $64, BASE;               \
	MOVQ  marks_cuts(MARKS), CUTS; \
	MOVQ  marks_ends(MARKS), BX;   \
	TESTQ BX, BX

// DIVIDE moves from CUTS to BX the cuts up to the first line end in BX.
#define DIVIDE \
	BLSMSKQ BX, BX;   \
	ANDQ    CUTS, BX; \
	XORQ    BX, CUTS

// CLOSE finishes the row whose last cuts are in BX, and leaves its end in DX.
#define CLOSE \
	BSRQ BX, DX;                        \
	ADDL BASE, DX;                      \
	MOVL CELL, (const_rowCells*4)(ROW); \
	MOVL DX, (const_rowEnd*4)(ROW);     \
	ADDQ STRIDE, ROW;                   \
	DECQ LEFT

#define STORE_ONE(offset) \
	TZCNTQ AX, DX;   \
	BLSRQ  AX, AX;   \
	ADDL   BASE, DX; \
	MOVL   DX, offset(OUT)

// STORE_SCALAR stores the edges in AX six at a time, needed or not, to spare a
// branch that cannot be predicted.
#define STORE_SCALAR(again) \
again:              \
	STORE_ONE(0);   \
	STORE_ONE(4);   \
	STORE_ONE(8);   \
	STORE_ONE(12);  \
	STORE_ONE(16);  \
	STORE_ONE(20);  \
	ADDQ  $24, OUT; \
	TESTQ AX, AX;   \
	JNZ   again;    \
	MOVQ  CX, OUT

// func indexBMI2(job *indexJob)
TEXT ·indexBMI2(SB), NOSPLIT, $0-8
	MOVQ job+0(FP), AX
	START

record:
	OPEN
	JNZ lastWord

word:
	CHOOSE(CUTS)
	STORE_SCALAR(edges)
	ADVANCE
	JZ word

lastWord:
	DIVIDE
	CHOOSE(BX)
	STORE_SCALAR(lastEdges)
	CLOSE
	JNZ record
	RET

// STORE_VECTOR stores the edges in AX sixteen at a time. Z0 holds the bytes 0 to 63.
#define STORE_VECTOR(again) \
	KMOVQ         AX, K1;         \
	VPCOMPRESSB.Z Z0, K1, Z1;     \
	VPBROADCASTD  BASE, Z2;       \
again:                            \
	VPMOVZXBD     X1, Z3;         \
	VPADDD        Z2, Z3, Z3;     \
	VMOVDQU32     Z3, (OUT);      \
	VALIGND       $4, Z1, Z0, Z1; \
	ADDQ          $64, OUT;       \
	CMPQ          OUT, CX;        \
	JB            again;          \
	MOVQ          CX, OUT

DATA  counting<>+0(SB)/8, $0x0706050403020100
DATA  counting<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA  counting<>+16(SB)/8, $0x1716151413121110
DATA  counting<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA  counting<>+32(SB)/8, $0x2726252423222120
DATA  counting<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA  counting<>+48(SB)/8, $0x3736353433323130
DATA  counting<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL counting<>(SB), RODATA|NOPTR, $64

// func indexAVX512(job *indexJob)
TEXT ·indexAVX512(SB), NOSPLIT, $0-8
	MOVQ     job+0(FP), AX
	VMOVDQU8 counting<>(SB), Z0
	START

record:
	OPEN
	JNZ lastWord

word:
	CHOOSE(CUTS)
	STORE_VECTOR(edges)
	ADVANCE
	JZ word

lastWord:
	DIVIDE
	CHOOSE(BX)
	STORE_VECTOR(lastEdges)
	CLOSE
	JNZ record
	VZEROUPPER
	RET
