//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// HALF marks the 32 bytes at in(SI), and stores the four half-words at out(DI).
// As signed bytes, all that is fussy is less than '#'.
#define HALF(in, out) \
	VMOVDQU   in(SI), Y0;                \
	VPCMPEQB  Y0, Y12, Y1;               \
	VPCMPEQB  Y0, Y13, Y2;               \
	VPCMPEQB  Y0, Y14, Y3;               \
	VPCMPGTB  Y0, Y15, Y4;               \
	VPOR      Y1, Y2, Y1;                \
	VPMOVMSKB Y1, AX;                    \
	VPMOVMSKB Y2, BX;                    \
	VPMOVMSKB Y3, DX;                    \
	VPMOVMSKB Y4, R8;                    \
	MOVL      AX, (marks_cuts+out)(DI);   \
	MOVL      BX, (marks_ends+out)(DI);   \
	MOVL      DX, (marks_quotes+out)(DI); \
	MOVL      R8, (marks_fussy+out)(DI)

#define SPREAD(x, y) \
	VMOVD        AX, x; \
	VPBROADCASTB x, y

// func classifyAVX2(dst []marks, data []byte, d dialect)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-50
	MOVQ    dst_base+0(FP), DI
	MOVQ    dst_len+8(FP), CX
	MOVQ    data_base+24(FP), SI
	TESTQ   CX, CX
	JZ      done
	MOVBLZX d_separator+48(FP), AX
	SPREAD(X12, Y12)
	MOVBLZX d_lineEnd+49(FP), AX
	SPREAD(X13, Y13)
	MOVL    $0x22, AX
	SPREAD(X14, Y14)
	MOVL    $0x23, AX
	SPREAD(X15, Y15)

word:
	HALF(0, 0)
	HALF(32, 4)
	ADDQ $64, SI
	ADDQ $marks__size, DI
	DECQ CX
	JNZ  word
	VZEROUPPER

done:
	RET

// The registers of indexBMI2.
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

// EDGE moves the lowest bit of AX to off(OUT), as a position.
#define EDGE(off) \
	TZCNTQ AX, DX;   \
	BLSRQ  AX, AX;   \
	ADDL   BASE, DX; \
	MOVL   DX, off(OUT)

// EDGES counts the cuts in own, and stores those that are wanted. PDEP deals
// the wanted bits out to the cuts, so the others cost nothing. Edges are stored
// several at a time, needed or not, to spare a branch that cannot be predicted.
#define EDGES(own, again) \
	MOVQ    CELL, AX;            \
	CMPQ    AX, LAST;            \
	CMOVQHI LAST, AX;            \
	MOVQ    (WANTED)(AX*8), AX;  \
	PDEPQ   own, AX, AX;         \
	POPCNTQ own, DX;             \
	ADDQ    DX, CELL;            \
	POPCNTQ AX, CX;              \
	LEAQ    (OUT)(CX*4), CX;     \
again:                           \
	EDGE(0);                     \
	EDGE(4);                     \
	EDGE(8);                     \
	EDGE(12);                    \
	EDGE(16);                    \
	EDGE(20);                    \
	ADDQ    $24, OUT;            \
	TESTQ   AX, AX;              \
	JNZ     again;               \
	MOVQ    CX, OUT

// func indexBMI2(job *indexJob)
TEXT ·indexBMI2(SB), NOSPLIT, $0-8
	MOVQ  job+0(FP), AX
	MOVQ  indexJob_count(AX), LEFT
	TESTQ LEFT, LEFT
	JZ    done
	MOVQ  indexJob_wanted(AX), WANTED
	MOVQ  (indexJob_wanted+8)(AX), LAST
	DECQ  LAST
	MOVQ  indexJob_rows(AX), ROW
	MOVQ  indexJob_stride(AX), STRIDE
	SHLQ  $2, STRIDE
	MOVQ  indexJob_from(AX), CX
	MOVQ  CX, BASE
	ANDQ  $-64, BASE
	MOVQ  CX, MARKS
	SHRQ  $6, MARKS
	IMULQ $marks__size, MARKS
	ADDQ  indexJob_marks(AX), MARKS
	MOVQ  $-1, CUTS
	SHLXQ CX, CUTS, CUTS
	ANDQ  marks_cuts(MARKS), CUTS
	LEAQ  -1(CX), DX

record: // DX is the position before it
	MOVL DX, (const_rowEdges*4)(ROW)
	LEAQ (const_rowEdges*4+4)(ROW), OUT
	XORL CELL, CELL
	MOVQ marks_ends(MARKS), BX
	ANDQ CUTS, BX
	JNZ  lastWord

word:
	EDGES(CUTS, wordEdges)
	ADDQ  $marks__size, MARKS
	ADDQ  $64, BASE
	MOVQ  marks_cuts(MARKS), CUTS
	MOVQ  marks_ends(MARKS), BX
	TESTQ BX, BX
	JZ    word

lastWord: // the record ends at the lowest bit of BX
	BLSMSKQ BX, BX
	ANDQ    CUTS, BX
	XORQ    BX, CUTS
	EDGES(BX, lastEdges)
	BSRQ    BX, DX
	ADDL    BASE, DX
	MOVL    CELL, (const_rowCells*4)(ROW)
	MOVL    DX, (const_rowEnd*4)(ROW)
	ADDQ    STRIDE, ROW
	DECQ    LEFT
	JNZ     record

done:
	RET
